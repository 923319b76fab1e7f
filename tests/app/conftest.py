import pytest

from hf_mrc.app.routes import Desk
from hf_mrc.app.uploads import new_file


class User:
    """Acts on a tab as the page's script does, and keeps what the page would show."""

    def __init__(self, tab, folder):
        self.tab, self.folder, self.desk, self.typed = tab, folder, Desk([tab]), {}

    def start(self, action, **arguments):
        reply = self.desk.act(self.tab, action, self.typed, arguments)
        self.typed |= reply["typed"]
        self.parts = {name.partition("-")[2]: html for name, html in reply["parts"].items()}
        assert str(self.folder) not in "".join(self.parts.values())
        return reply

    def do(self, action, **arguments):
        """Waits for the action's task too, and returns its download."""
        reply = self.start(action, **arguments)
        if reply["busy"]:
            self.tab.task.wait()
            self.start("look")
        return reply["download"] and self.desk.take_file(reply["download"]["ticket"])

    def drop(self, *files):
        """Each is a name and its content."""
        tickets = []
        for name, content in files:
            (file := new_file(self.folder, name)).write_bytes(content.encode() if isinstance(content, str) else content)
            tickets.append(self.desk.give_ticket(file))
        self.do("add", dropped=tickets)


@pytest.fixture
def using(tmp_path):
    return lambda tab: User(tab, tmp_path)
