// Keeps the page current by patching it in place, so open panels, selections and scroll positions survive.
"use strict";

const parser = new DOMParser();
const lastSeen = new WeakMap();

/** Whether `node` gets its content from the server only once its panel is open. */
const isLazy = (node) => node.hasAttribute("data-text") || node.hasAttribute("data-html");
const source = (node) => node.dataset.text ?? node.dataset.html;

function patch(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  const keepsContent = isLazy(node) && source(node) === source(fresh);
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  if (!keepsContent) patchChildren(node, fresh);
}

function patchChildren(parent, freshParent) {
  const freshIds = new Set([...freshParent.children].map((child) => child.id));
  const byId = new Map();
  for (const child of [...parent.children].filter((child) => child.id)) {
    if (freshIds.has(child.id)) byId.set(child.id, child);
    else child.remove();
  }
  let cursor = parent.firstChild;
  const dropCursor = () => {
    const stale = cursor;
    cursor = cursor.nextSibling;
    stale.remove();
  };
  for (const fresh of [...freshParent.childNodes]) {
    const known = byId.get(fresh.id);
    // Moving a node resets its scroll position, so what stands in its way goes instead.
    while (known && cursor && !cursor.id) dropCursor();
    const reusable = !fresh.id && cursor && !cursor.id && cursor.nodeName === fresh.nodeName;
    const node = known ?? (reusable ? cursor : fresh);
    if (node === cursor) cursor = cursor.nextSibling;
    else parent.insertBefore(node, cursor);
    if (node !== fresh) patch(node, fresh);
  }
  while (cursor) dropCursor();
}

/** The text at `url`, or null if `owner` already shows it. */
async function fetchChanged(owner, url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: ${response.status}`);
  const text = await response.text();
  if (lastSeen.get(owner) === url + text) return null;
  lastSeen.set(owner, url + text);
  return text;
}

async function fill(node) {
  // A log that is missing or pruned keeps the excerpt that the page came with.
  const text = await fetchChanged(node, source(node)).catch(() => null);
  if (text === null) return;
  if (node.dataset.text) node.textContent = text;
  else patchChildren(node, parser.parseFromString(text, "text/html").body);
}

const fillOpenPanels = (root) =>
  Promise.all([...root.querySelectorAll("details[open] :is([data-text], [data-html])")].map(fill));

async function refresh() {
  const main = document.querySelector("main");
  const started = performance.now();
  if (!document.hidden) {
    const offline = document.getElementById("offline");
    try {
      const text = await fetchChanged(main, location.pathname + location.search);
      if (text !== null) {
        const page = parser.parseFromString(text, "text/html");
        document.title = page.title;
        patch(main, page.querySelector("main"));
      }
      offline.hidden = true;
      await fillOpenPanels(main);
    } catch {
      offline.hidden = false;
    }
  }
  // A huge run is asked for less often, so that watching it takes little of the machine that runs it.
  setTimeout(refresh, Math.max(main.dataset.refresh * 1000, 5 * (performance.now() - started)));
}

document.addEventListener("toggle", (event) => fillOpenPanels(event.target), true);
setTimeout(refresh, 1000);
