// Pages are made on the server. This swaps them in, saves marks as they change, and maps keys
// to whichever control has them in `data-key`.

const OFFLINE = "Not saved: the app does not answer. Is `autograder review` still running?";
const TYPING_PAUSE_MS = 800;
const REPEATING_KEYS = ["j", "k", "ArrowLeft", "ArrowRight"];

const find = (selector) => document.querySelector(selector);
const markForm = () => find("#mark");
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const isTextField = (element) => element.matches("textarea, input:not([type=checkbox])");

// Saving

let unsaved = false; // the form differs from what was last sent
let lastSave = Promise.resolve();
let savesUnderWay = 0;
let typingTimer;

/** Resolves to the response, or to null after showing on the form why it was refused. */
async function post(form, address, submitter) {
  const problem = form.querySelector(".problem");
  let message = "";
  let response = null;
  try {
    response = await fetch(address, { method: "POST", body: new URLSearchParams(new FormData(form, submitter)) });
    if (!response.ok) message = `Not saved. ${await response.text()}`;
  } catch {
    message = OFFLINE;
  }
  if (problem) {
    problem.hidden = !message;
    problem.firstElementChild.textContent = message;
  }
  return message ? null : response;
}

/** Saves take turns, since each needs the version that the one before it was given. */
function save() {
  clearTimeout(typingTimer);
  savesUnderWay += 1;
  lastSave = lastSave.then(send).finally(() => (savesUnderWay -= 1));
  return lastSave;
}

async function send() {
  const form = markForm();
  if (!unsaved || !form) return;
  unsaved = false;
  find("#status").textContent = "Saving…";
  const saved = await (await post(form, form.action))?.json().catch(() => null);
  if (saved) {
    form.elements.members.value = saved.members;
    for (const part of [...parse(saved.html).body.children]) find(`#${part.id}`).replaceWith(part);
    find("[data-until-saved]")?.style.setProperty("visibility", "hidden"); // nothing shifts
  } else {
    unsaved = true;
  }
  find("#status").textContent = saved ? "Saved" : "Not saved";
}

/** Saves now, unless an override has yet to be given its reason. */
function changed() {
  unsaved = true;
  const { score, reason } = markForm().elements;
  if (score.value.trim() && reason.type !== "hidden" && !reason.value.trim()) {
    find("#status").textContent = "Give a reason to save";
    return reason;
  }
  save();
  return null;
}

// Moving between pages

let keysTypedAhead = null; // a list while a page is on its way

/** Runs `task` once every change is saved. A change that cannot be saved keeps the page here. */
async function afterSaving(task) {
  if (keysTypedAhead) return;
  keysTypedAhead = [];
  document.body.classList.add("waiting");
  let done = false;
  try {
    await save();
    done = !unsaved && (await task());
  } finally {
    document.body.classList.remove("waiting");
    const keys = keysTypedAhead;
    keysTypedAhead = null;
    if (done) keys.forEach(press);
  }
}

async function show(address) {
  const response = await fetch(address).catch(() => null);
  const page = response?.ok && parse(await response.text());
  if (!page) {
    location.assign(address); // let the browser show what went wrong
    return false;
  }
  const isSameQuestion = page.title === document.title;
  for (const fold of isSameQuestion ? document.querySelectorAll("details[id]") : []) {
    page.getElementById(fold.id)?.toggleAttribute("open", fold.open);
  }
  document.title = page.title;
  document.body.replaceChildren(...page.body.children);
  find("main").focus({ preventScroll: true });
  return true;
}

/** "The first that waits" is another answer once this one is marked, so name this one. */
function pinAddress() {
  history.replaceState(null, "", find("#address")?.value);
  shownAddress = location.href;
}

async function visit(address) {
  if (!(await show(address))) return false;
  history.pushState(null, "", address);
  pinAddress();
  scrollTo(0, 0);
  return true;
}

let shownAddress;
pinAddress();

addEventListener("popstate", async () => {
  await afterSaving(async () => (await show(location.href)) && (shownAddress = location.href));
  if (unsaved) history.pushState(null, "", shownAddress);
});

addEventListener("beforeunload", (event) => {
  if (!unsaved && !savesUnderWay) return;
  save();
  event.preventDefault();
});

// Controls

function toggleComment(field, text) {
  const padded = `\n\n${field.value.trim()}\n\n`;
  const piece = `\n\n${text}\n\n`;
  field.value = (padded.includes(piece) ? padded.replace(piece, "\n\n") : padded + text).trim();
}

document.addEventListener("click", (event) => {
  const control = event.target.closest("a[href], button");
  if (!control || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const { opens, score, comment, action } = control.dataset;
  if (control.href?.startsWith(`${location.origin}/`)) {
    event.preventDefault();
    afterSaving(() => ("document" in control.dataset ? location.assign(control.href) : visit(control.href)));
  } else if (opens) {
    // From a fresh page, so that the rubric's editor starts with what is stored.
    afterSaving(async () => {
      const isShown = await show(location.href);
      if (isShown) find(`#${opens}`).showModal();
      return isShown;
    });
  } else if (score) {
    markForm().elements.score.value = score;
    changed()?.focus();
  } else if (comment) {
    toggleComment(markForm().elements.comment, comment);
    changed();
  } else if (action === "keep") {
    changed();
  } else if (action === "discard") {
    lastSave.then(() => {
      unsaved = false;
      afterSaving(() => show(location.href));
    });
  }
  // After a mouse click, Enter should go on to the next answer and not press this again.
  if (event.detail) control.blur();
});

document.addEventListener("input", ({ target }) => {
  if (target.form?.id !== "mark") return;
  unsaved = true;
  find("#status").textContent = "";
  clearTimeout(typingTimer);
  if (target.name === "comment") typingTimer = setTimeout(changed, TYPING_PAUSE_MS);
});

document.addEventListener("change", ({ target }) => {
  if (target.form?.id !== "mark" || !unsaved) return;
  // A typed score wins over the rubric, so it would hide what was just chosen.
  if (target.name === "item") target.form.elements.score.value = "";
  changed();
});

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.method === "dialog" || submitter?.formMethod === "dialog") return;
  event.preventDefault();
  const address = submitter?.getAttribute("formaction") ?? form.action;
  afterSaving(async () => (await post(form, address, submitter)) && show(location.href));
});

document.addEventListener("close", ({ target }) => target.querySelector("form").reset(), true);

// Keys

function press(key) {
  if (keysTypedAhead) return keysTypedAhead.push(key);
  const field = document.activeElement;
  if (isTextField(field)) {
    // Only keys that were typed ahead come here.
    if (key.length === 1) document.execCommand("insertText", false, key);
    else if (key === "Backspace") document.execCommand("delete");
    else leaveField(field, key);
    return true;
  }
  const control = find(`[data-key~="${CSS.escape(key)}"]`);
  if (!control) return false;
  if (isTextField(control)) {
    control.focus();
    if (control.matches("input")) control.select();
    else control.setSelectionRange(control.value.length, control.value.length);
  } else {
    control.click();
  }
  return true;
}

function leaveField(field, key) {
  if (field.form?.id !== "mark") return false;
  const ends = key === "Escape" || key === "Control+Enter" || (key === "Enter" && field.matches("input"));
  if (!ends) return false;
  find("main").focus({ preventScroll: true });
  if (key === "Control+Enter") press("n");
  else if (key === "Enter" && unsaved) changed()?.focus();
  return true;
}

function nameOf(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return event.key === "Enter" ? "Control+Enter" : null;
  // By position, since what Shift makes of a digit depends on the keyboard's layout.
  const digit = /^Digit(\d)$/.exec(event.code)?.[1];
  return digit && event.key !== digit ? `Shift+${digit}` : event.key;
}

document.addEventListener("keydown", (event) => {
  const key = nameOf(event);
  if (!key || event.isComposing || (find("dialog[open]") && !keysTypedAhead)) return;
  const { target } = event;
  const pressesControl = key === "Enter" && target.matches("a, button, summary");
  let handled;
  if (keysTypedAhead) handled = event.repeat || press(key);
  else if (isTextField(target)) handled = leaveField(target, key);
  else if (event.repeat && !REPEATING_KEYS.includes(key)) handled = false;
  else handled = !pressesControl && press(key);
  if (handled) event.preventDefault();
});
