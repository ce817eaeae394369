// Keeps the page current. It changes only the nodes that differ from a fresh copy, so focus,
// selection and scroll position stay where they are.

const INTERVAL_MS = 2000;
const TIMEOUT_MS = 5000;

/**
 * @param {Node} node
 * @returns {string} What must be equal for one node to stand for another.
 */
function keyOf(node) {
  return node instanceof Element ? `${node.nodeName}#${node.id}` : node.nodeName;
}

/**
 * @param {Node} shown
 * @param {Node} fresh
 * @returns {void}
 */
function update(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element && fresh instanceof Element)) {
    shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames()) if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);

  const spare = Array.from(shown.childNodes);
  const children = Array.from(fresh.childNodes, (child) => {
    const index = spare.findIndex((old) => keyOf(old) === keyOf(child));
    const [twin = child] = index < 0 ? [] : spare.splice(index, 1);
    update(twin, child);
    return twin;
  });
  for (const old of spare) old.remove();
  children.forEach((child, index) => {
    if (shown.childNodes[index] !== child) shown.insertBefore(child, shown.childNodes[index] ?? null);
  });
}

/**
 * @param {string} selector The part of the page to bring up to date.
 * @returns {Promise<void>}
 */
async function refresh(selector) {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const [shown, fresh] = [document.querySelector(selector), page.querySelector(selector)];
  if (!shown || !fresh) throw new Error("the answer is not a page of the dashboard");
  const focused = document.activeElement;
  update(shown, fresh);
  document.title = page.title;
  // A row that changed its place has lost the focus on the way.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/**
 * A page that is held still keeps its verdict current, so that it never calls a dead host ready.
 * @returns {Promise<void>}
 */
async function follow() {
  if (!document.hidden) {
    const part = document.querySelector("#follow:checked") ? "main" : "#verdict";
    const answered = await refresh(part).then(() => true, () => false);
    document.querySelector("#stale")?.toggleAttribute("hidden", answered);
    if (!answered) document.title = "No answer · mbongo-worker";
  }
  setTimeout(follow, INTERVAL_MS);
}

/**
 * Selects the command too, which shows what was copied and serves where the clipboard is refused.
 * @param {MouseEvent} click
 * @returns {void}
 */
function copy({ target }) {
  const command = target instanceof Element && target.matches(".copy") && target.previousElementSibling;
  if (!command) return;
  getSelection()?.selectAllChildren(command);
  navigator.clipboard.writeText(command.textContent).then(() => (target.textContent = "Copied"), () => {});
}

document.addEventListener("click", copy);
setTimeout(follow, INTERVAL_MS);
