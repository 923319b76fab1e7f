"""The part of the Hub's HTTP interface that pushing and loading a model use, in memory, on 127.0.0.1."""

import base64
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN, USER = "hf_writer", "ida"


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self):
        self.files, self.private, self.blobs = {}, {}, {}
        self.commits, self.xet_calls = 0, []
        # "refuse" answers a commit with 413, "forbid" with 403, and "drop" hangs up on it.
        # "no xet token" and "no xet storage" answer those two steps of an upload with 403.
        self.fault = None

    def commit_hash(self, repo):
        # Python keeps the hash of bytes, so a large file is not read again at every request.
        return hashlib.sha1(str(hash(frozenset(self.files[repo].items()))).encode()).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, body, status=200, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    @property
    def token(self):
        return self.headers.get("Authorization", "").removeprefix("Bearer ")

    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        if "/xet-write-token/" in path:
            if hub.fault == "no xet token":
                return self.reply({"error": "You may not write here"}, 403)
            return self.reply({"casUrl": hub.url, "exp": 2**32, "accessToken": TOKEN})
        match = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)(?:/(resolve|tree|revision)/[^/]+/?(.*))?", path)
        repo, kind, name = match.groups() if match else (None,) * 3
        if repo not in hub.files or (hub.private[repo] and self.token != TOKEN):
            return self.reply({"error": "Repository not found"}, 404, X_Error_Code="RepoNotFound")
        files, commit = hub.files[repo], hub.commit_hash(repo)
        if kind in (None, "revision"):
            card = files.get("README.md", b"").decode()
            info = {"id": repo, "sha": commit, "private": hub.private[repo]}
            info |= dict(re.findall(r"(?m)^(pipeline_tag|library_name): (\S+)", card))
            return self.reply(info | {"siblings": [{"rfilename": one} for one in files]})
        if kind == "tree" and not name:
            return self.reply([{"type": "file", "path": one, "size": len(files[one]), "oid": "0"} for one in files])
        if name not in files:
            return self.reply({"error": "Entry not found"}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)
        self.reply(files[name], X_Repo_Commit=commit, ETag=f'"{hashlib.sha256(files[name]).hexdigest()}"')

    do_HEAD = do_GET

    def do_PUT(self):
        self.server.blobs[self.path.rpartition("/")[2]] = self.body()
        self.reply({})

    def do_POST(self):
        hub, path, data = self.server, urlsplit(self.path).path, self.body()
        if path == "/api/validate-yaml":
            return self.reply({})
        if re.match(r"/v\d/|/shards", path):
            return self.store_with_xet(path)
        if self.token != TOKEN:
            return self.reply({"error": "You may not write here"}, 403 if self.token else 401)
        if path == "/api/repos/create":
            asked = json.loads(data)
            repo = f"{asked.get('organization') or USER}/{asked['name']}"
            status = 409 if repo in hub.files else 200
            hub.files.setdefault(repo, {})
            hub.private.setdefault(repo, bool(asked.get("private")) or asked.get("visibility") == "private")
            return self.reply({"url": f"{hub.url}/{repo}"}, status)
        if "/preupload/" in path:
            paths = [one["path"] for one in json.loads(data)["files"]]
            modes = {one: "lfs" if one.endswith((".safetensors", ".bin")) else "regular" for one in paths}
            return self.reply(
                {"files": [{"path": one, "uploadMode": modes[one], "shouldIgnore": False} for one in paths]}
            )
        if path.endswith("/objects/batch"):
            objects = json.loads(data)["objects"]
            uploads = [one | {"actions": {"upload": {"href": f"{hub.url}/blobs/{one['oid']}"}}} for one in objects]
            return self.reply({"transfer": "basic", "objects": uploads})
        self.commit(re.fullmatch(r"/api/models/(.+)/commit/.+", path)[1], data)

    def store_with_xet(self, path):
        """The chunks are not kept, so such files are empty here."""
        if self.server.fault == "no xet storage":
            return self.reply({"error": "You may not write here"}, 403)
        self.server.xet_calls.append(path)
        self.reply({"was_inserted": True, "result": 1}, 404 if path.startswith("/v2/") else 200)

    def commit(self, repo, data):
        hub = self.server
        if hub.fault == "forbid":
            return self.reply({"error": "You may not write here"}, 403)
        if hub.fault:
            return self.reply({"error": "Storage limit reached"}, 413) if hub.fault == "refuse" else None
        for line in map(json.loads, data.splitlines()):
            kind, value = line["key"], line["value"]
            if kind == "deletedFile":
                del hub.files[repo][value["path"]]
            elif kind != "header":
                content = base64.b64decode(value["content"]) if kind == "file" else hub.blobs.get(value["oid"], b"")
                hub.files[repo][value["path"]] = content
        hub.commits += 1
        commit = hub.commit_hash(repo)
        self.reply({"commitUrl": f"{hub.url}/{repo}/commit/{commit}", "commitOid": commit})
