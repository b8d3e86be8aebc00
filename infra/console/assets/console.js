// Every page works without this file. It keeps a page current, and follows links
// marked data-swap and submits forms, by changing only what differs, so focus, scroll and typing stay.
"use strict";

const one = (selector) => document.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

const alike = (a, b) => a.nodeName === b.nodeName && (a.getAttribute?.("id") ?? null) === (b.getAttribute?.("id") ?? null);

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-own") || old.isEqualNode(fresh)) return;
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  let at = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    let match = at;
    if (child.getAttribute?.("id")) while (match && !alike(match, child)) match = match.nextSibling;
    if (match && alike(match, child)) {
      while (at !== match) at = drop(at);
      morph(match, child);
      at = match.nextSibling;
    } else {
      old.insertBefore(child, at);
    }
  }
  while (at) at = drop(at);
}

function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

let timer, loading;
let isSubmitting = false;

const parsePage = async (reply) => new DOMParser().parseFromString(await reply.text(), "text/html");

// showPage shows a parsed page. Only the same kind of page keeps the state of its controls.
function showPage(page) {
  const [current, next] = [one("#page"), page.querySelector("#page")];
  if (current.className === next.className) morph(current, next);
  else current.replaceWith(next);
  document.title = page.title;
}

// load shows a page in place, and says whether it did. It is null if a later load took over.
async function load(url) {
  clearTimeout(timer);
  loading?.abort();
  const { signal } = (loading = new AbortController());
  const began = performance.now();
  let shown = false;
  try {
    const reply = await fetch(url, { signal });
    const page = await parsePage(reply);
    if (reply.status < 500) {
      showPage(page);
      shown = true;
    }
  } catch {
    if (signal.aborted) return null;
  }
  one("#offline").hidden = shown;
  schedule(performance.now() - began);
  return shown;
}

// A page that is slow to make is read less often, and one that is being used is left still.
function schedule(took = 0) {
  const every = Number(one("#page").dataset.refresh);
  clearTimeout(timer);
  if (!every) return;
  timer = setTimeout(() => {
    const inUse = one(":popover-open, details[open], .list :checked, .bulk :checked") || isSubmitting || !getSelection().isCollapsed;
    if (document.hidden || inUse) schedule();
    else load(location.href);
  }, Math.max(every, 5 * took));
}

function revealStep() {
  const stage = one("[data-steps]");
  if (!stage) return;
  const outer = stage.getBoundingClientRect();
  stage.scrollLeft = (stage.scrollWidth - stage.clientWidth) / 2;
  const inner = stage.querySelector("[aria-current]")?.getBoundingClientRect();
  if (!inner) return;
  if (inner.bottom > outer.bottom || inner.top < outer.top) stage.scrollTop += inner.top - outer.top - outer.height / 2;
  if (inner.right > outer.right || inner.left < outer.left) stage.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
}

document.addEventListener("click", async (event) => {
  for (const menu of all(".menu[open]")) if (!menu.contains(event.target)) menu.open = false;
  const link = event.target.closest("a[data-swap]");
  if (!link || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const url = link.getAttribute("href");
  const onStage = link.closest("[data-steps]");
  const shown = await load(url);
  if (shown === false) location.assign(url);
  if (!shown) return;
  history.pushState(null, "", url);
  if (!one("#panel")) return scrollTo(0, 0); // a list, or a job that has expired
  if (!onStage) return revealStep();
  one("#panel").scrollTop = 0;
  if (event.detail > 0 && matchMedia("(max-width: 860px)").matches) one("#panel").scrollIntoView({ behavior: "smooth" });
});

addEventListener("popstate", () => load(location.href));

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    one("#tip").hidden = true;
    one("#submit-error").hidden = true;
    for (const menu of all(".menu[open]")) {
      menu.open = false;
      menu.firstElementChild.focus();
    }
  }
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing && event.target.matches("textarea[data-submits]")) {
    event.preventDefault();
    return event.target.form.requestSubmit();
  }
  if (event.metaKey || event.ctrlKey || event.altKey || event.target.matches("input:not([type=checkbox]), textarea, select")) return;
  const stage = event.target.closest("[data-steps]");
  const move = { j: 1, k: -1, ...(stage && { ArrowDown: 1, ArrowUp: -1 }) }[event.key];
  let next;
  if (event.key === "/") {
    next = one("input[type=search]");
  } else if (event.key === "ArrowRight" && stage) {
    next = one("#panel");
  } else if (move) {
    const stops = all("a[data-step][href], .list a.name");
    const at = stops.indexOf(document.activeElement);
    next = at < 0 ? (stops.find((stop) => stop.hasAttribute("aria-current")) ?? stops[0]) : stops[at + move];
  }
  if (!next) return;
  event.preventDefault();
  next.focus();
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-applies]")) return target.form.requestSubmit();
  if (!target.closest("#job-list")) return;
  const boxes = all("#jobs [name=id]");
  if (target.id === "pick-page") for (const box of boxes) box.checked = target.checked;
  const count = boxes.filter((box) => box.checked).length;
  one("#picked").textContent = count ? `${count} picked` : "";
});

// The second click of a double click may reach the page that the first one loaded, where another control
// is under the pointer. The first is therefore kept in sessionStorage, which outlasts the page.
const DOUBLE_CLICK_MS = 700;
const DOUBLE_CLICK_PIXELS = 6;
document.addEventListener("click", (event) => {
  if (event.detail === 0) return; // a key, or a label's synthetic click
  const previous = JSON.parse(sessionStorage.getItem("submitClick"));
  const click = { at: Date.now(), x: event.clientX, y: event.clientY };
  if (previous && click.at - previous.at < DOUBLE_CLICK_MS && Math.hypot(click.x - previous.x, click.y - previous.y) < DOUBLE_CLICK_PIXELS) {
    event.preventDefault();
    event.stopPropagation();
  } else if (event.target.closest("button[name], button[popovertarget], form[method=post] button")) {
    sessionStorage.setItem("submitClick", JSON.stringify(click));
  }
}, { capture: true });

function showSubmitError(message, needsSignIn = false) {
  const toast = one("#submit-error");
  toast.querySelector("span").textContent = message;
  toast.querySelector("a").hidden = !needsSignIn;
  toast.hidden = false;
}

// A reload or a shared link should not repeat the notice of what was done.
function removeReceipt(url) {
  const address = new URL(url);
  address.searchParams.delete("done");
  return address;
}

// showResult shows the page that a form redirected to. The scroll position stays if it is the form's own page.
function showResult(page, url) {
  const address = removeReceipt(url);
  const isSamePage = address.pathname === location.pathname;
  for (const popover of all(":popover-open")) popover.hidePopover();
  showPage(page);
  one("#notices").replaceChildren(...page.querySelector("#notices").childNodes);
  history[isSamePage ? "replaceState" : "pushState"](null, "", address);
  if (!isSamePage) scrollTo(0, 0);
  revealSelection();
}

function revealSelection() {
  revealStep();
  one("tr.saved")?.scrollIntoView({ block: "nearest" });
}

// submitForm posts a form without leaving the page, so a rejected form keeps its text and its files.
async function submitForm(form, submitter) {
  const fields = new FormData(form, submitter);
  const maxBytes = Number(form.getAttribute("data-max-bytes") ?? Infinity);
  if (fields.values().reduce((total, value) => total + (value.size ?? value.length), 0) > maxBytes) {
    return showSubmitError(`A form may hold at most ${Math.floor(maxBytes / 2 ** 20)} MB. Choose a smaller file, or use tadka run.`);
  }
  const url = submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? location.href;
  const body = form.hasAttribute("enctype") ? fields : new URLSearchParams(fields);
  const reply = await fetch(url, { method: "POST", body, headers: { "X-Requested-With": "fetch" } });
  const page = await parsePage(reply);
  const kind = page.querySelector("#page")?.className;
  if (reply.status === 401) {
    showSubmitError("Nothing was done, because your session has ended. Sign in in another tab, then submit this again.", true);
  } else if (reply.redirected && kind) {
    showResult(page, reply.url);
  } else if (kind && kind !== "page-problem") {
    showPage(page);
    const firstError = one("[aria-invalid]") ?? one("main [role=alert]");
    firstError?.scrollIntoView({ block: "center" });
    firstError?.focus();
  } else {
    showSubmitError((page.querySelector(".message") ?? page.body).textContent.trim() || `The request failed with the status ${reply.status}.`);
  }
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (!form.querySelector("[name='tadka.submission']")) return;
  event.preventDefault();
  if (isSubmitting) return;
  isSubmitting = true;
  loading?.abort();
  one("#submit-error").hidden = true;
  submitter?.setAttribute("aria-busy", "true");
  try {
    await submitForm(form, submitter);
  } catch {
    showSubmitError("The server did not answer. Submitting the same form again is safe.");
  } finally {
    isSubmitting = false;
    submitter?.removeAttribute("aria-busy");
    schedule();
  }
});

one("#submit-error").addEventListener("click", ({ currentTarget }) => (currentTarget.hidden = true));

document.addEventListener("pointerover", ({ target, clientX }) => {
  const tip = one("#tip");
  const about = target.closest("[data-tip]");
  if ((tip.hidden = !about)) return;
  tip.textContent = about.dataset.tip;
  tip.style.left = `${Math.max(8, Math.min(clientX - tip.offsetWidth / 2, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${about.getBoundingClientRect().top - tip.offsetHeight - 6}px`;
});

if (new URL(location.href).searchParams.has("done")) history.replaceState(null, "", removeReceipt(location.href));
revealSelection();
schedule();
