// Sends each click to the server as an action, and puts in the parts of the page that come back changed.
"use strict";

const POLL_MS = 400;
const HIDDEN_FILE = /^(\.|~\$|thumbs\.db$|desktop\.ini$|__MACOSX$)/i;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const desk = (localStorage.desk ??= crypto.randomUUID());
let buttonReleased; // A button that is redrawn while it is pressed would lose its click.

async function request(address, body) {
  const response = await fetch(address, { method: body === undefined ? "GET" : "POST", headers: { Desk: desk }, body })
    .catch(() => Promise.reject(new Error("That did not get through. Is hf-mrc app still running?")));
  if (!response.ok) throw new Error(`That failed: ${await response.text()}`);
  return response;
}

function say(text, kind = "") {
  Object.assign(document.querySelector("#toast"), { textContent: text, className: kind });
}

class Tab {
  drawn = {};
  queue = Promise.resolve();
  waiting = 0;
  failures = 0;

  constructor(section) {
    this.section = section;
    this.form = section.querySelector("form");
    this.type(JSON.parse(sessionStorage[section.id] ?? "{}"));
    this.send("reopen");
  }

  get typed() {
    return Object.fromEntries(new FormData(this.form));
  }

  // What is typed outlives a reload.
  type(values = {}) {
    for (const [name, value] of Object.entries(values)) this.form.elements[name].value = value;
    try {
      sessionStorage[this.section.id] = JSON.stringify(this.typed);
    } catch {
      delete sessionStorage[this.section.id]; // The text is too long to keep.
    }
  }

  // Actions go in the order of the clicks. One that fails takes those behind it along, so that its message is seen.
  send(action, values = () => ({})) {
    const step = action === "look" ? 0 : 1, failures = this.failures;
    this.section.ariaBusy = (this.waiting += step) > 0;
    this.queue = this.queue
      .then(async () => {
        if (step && failures !== this.failures) return;
        const body = JSON.stringify({ arguments: await values(), typed: this.typed });
        const reply = await (await request(`${this.section.id}/${action}`, body)).json();
        await buttonReleased;
        this.failures += reply.failed;
        await this.show(reply, action);
        if (step) say("");
      })
      .catch((error) => say(error.message, "problem"))
      .finally(() => (this.section.ariaBusy = (this.waiting -= step) > 0));
  }

  async show({ parts, typed, busy, download }, action) {
    this.type(typed);
    for (const [id, html] of Object.entries(parts)) {
      const part = document.getElementById(id);
      if (this.drawn[id] !== html && !isBeingTypedIn(part)) replace(part, (this.drawn[id] = html));
    }
    all(`[data-shown-after~="${action}"]`, this.section).forEach(reveal);
    clearTimeout(this.timer);
    if (busy) this.timer = setTimeout(() => this.send("look"), POLL_MS);
    if (download) {
      const href = URL.createObjectURL(await (await request(`files/${download.ticket}`)).blob());
      Object.assign(document.createElement("a"), { href, download: download.name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    }
  }

  // `found` holds or promises pairs of a name and a file.
  drop(found) {
    this.send("add", async () => {
      const files = await found, dropped = [];
      if (!files.length) throw new Error("That folder has no files.");
      for (const [name, file] of files) {
        say(`Taking ${name} (${dropped.length + 1} of ${files.length})`);
        dropped.push(await (await request(`files?${new URLSearchParams({ name })}`, file)).json());
      }
      return { dropped };
    });
  }
}

function isBeingTypedIn(part) {
  const box = document.activeElement;
  return part.contains(box) && box.type === "text" && box.value !== box.defaultValue;
}

// Keeps the focus.
function replace(part, html) {
  const focused = part.contains(document.activeElement) && document.activeElement;
  part.innerHTML = html;
  const twin = focused && all("[data-do]", part).find((one) => nameOf(one) === nameOf(focused));
  if (twin) twin.focus({ preventScroll: true });
  if (twin?.type === "text") twin.setSelectionRange(focused.selectionStart, focused.selectionEnd);
  scrollToChosen(part);
}

// Within the box that holds the chosen mark or row. The page stays where it is.
function scrollToChosen(part) {
  const chosen = part.querySelector(".chosen"), box = chosen?.closest(".scrolls");
  if (!box) return;
  const [inner, outer] = [chosen, box].map((one) => one.getBoundingClientRect());
  if (inner.top < outer.top + 40 || inner.bottom > outer.bottom) box.scrollTop += inner.top - outer.top - outer.height / 3;
}

const nameOf = (control) => control.id || control.dataset.do + control.textContent;

function reveal(element) {
  const { top, bottom, height } = element.getBoundingClientRect();
  if (height && (top < 0 || bottom > innerHeight)) element.scrollIntoView({ block: height > innerHeight ? "start" : "nearest" });
}

async function filesOf(entry, isDropped = true) {
  if (!isDropped && HIDDEN_FILE.test(entry.name)) return [];
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const reader = entry.createReader(), files = [];
  for (let entries; (entries = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const inner of entries) files.push(...(await filesOf(inner, false)));
  }
  return files.sort(([one], [other]) => one.localeCompare(other, undefined, { numeric: true }));
}

// The words that are selected in a row's text, with their offset in characters as Python counts them.
function selected() {
  const selection = getSelection(), text = document.querySelector("#row-text");
  const range = selection.rangeCount ? selection.getRangeAt(0) : null;
  if (!range || range.collapsed || !text?.contains(range.startContainer)) return { words: "", start: 0 };
  const before = new Range(), inside = range.cloneRange();
  before.setStart(text, 0);
  before.setEnd(range.startContainer, range.startOffset);
  if (!text.contains(range.endContainer)) inside.setEnd(text, text.childNodes.length);
  return { words: inside.toString(), start: [...before.toString()].length };
}

const tabs = Object.fromEntries(all("main > section").map((section) => [section.id, new Tab(section)]));
const shownTab = () => tabs[location.hash.slice(2)] ?? tabs.ask;
const tabOf = (element) => tabs[element.closest("main > section")?.id];

function act(element, more = {}) {
  const values = { ...JSON.parse(element.dataset.with ?? "{}"), ...more };
  tabOf(element).send(element.dataset.do, () => values);
}

function showTab() {
  for (const tab of Object.values(tabs)) tab.section.hidden = tab !== shownTab();
  for (const link of all("nav a")) link.ariaCurrent = link.hash === `#/${shownTab().section.id}` ? "page" : null;
}

showTab();
addEventListener("hashchange", showTab);
addEventListener("submit", (event) => (event.preventDefault(), act(event.target)));
addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-do]");
  if (!button || (button.matches(".asks") && !confirm(`${button.textContent}?`))) return;
  act(button, button.dataset.do === "take" ? selected() : {});
});
addEventListener("mousedown", (event) => {
  const button = event.button === 0 && event.target.closest("button");
  if (!button) return;
  if (button.dataset.do === "take") event.preventDefault(); // The selection stays.
  buttonReleased = new Promise((done) => addEventListener("mouseup", () => setTimeout(done), { once: true }));
});
addEventListener("focusin", ({ target }) => {
  if (!target.matches(".cell input")) return;
  for (const cell of all(".cell")) cell.classList.toggle("open", cell.contains(target));
  for (const mark of all("#row-text mark")) mark.classList.toggle("chosen", mark.classList.contains(target.id));
  scrollToChosen(target.closest(".part"));
});
addEventListener("input", ({ target }) => {
  const tab = tabOf(target);
  tab.type();
  if (target.matches("[data-forgets]") && tab.drawn["ask-answer"] && !tab.waiting) tab.send("forget");
});
addEventListener("change", ({ target }) => {
  if (target.type === "file") {
    tabOf(target).drop([...target.files].map((file) => [file.name, file]));
    target.value = "";
  } else if (target.dataset.do) {
    act(target, { [target.dataset.as]: target.type === "checkbox" ? target.checked : target.value });
    if (target.type === "text") target.defaultValue = target.value;
    tabOf(target).drawn[target.closest(".part").id] = null; // So that a refused value does not stay on show.
  }
});

const hasFiles = (event) => event.dataTransfer.types.includes("Files");
addEventListener("dragover", (event) => hasFiles(event) && (event.preventDefault(), document.body.classList.add("dragging")));
addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.remove("dragging");
  const found = [...event.dataTransfer.items].filter((item) => item.kind === "file").map((item) => {
    const entry = item.webkitGetAsEntry(), file = item.getAsFile();
    return entry?.isDirectory ? filesOf(entry) : [[file.name, file]];
  });
  shownTab().drop(Promise.all(found).then((lists) => lists.flat()));
});
