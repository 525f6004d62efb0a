// Text from the feed reaches the page only through these, and so never as markup.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} tag */
export function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

/**
 * Leaves unchanged text alone, which spares a layout and keeps a selection.
 * @param {Element} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Makes a container hold these rows of cells, reusing the elements that it has.
 * @param {HTMLElement} container
 * @param {{ className?: string, cells: string[], bar?: number }[]} rows
 */
export function setRows(container, rows) {
  resize(container, rows.length, "div");
  rows.forEach(({ className = "", cells, bar }, i) => {
    const row = /** @type {HTMLElement} */ (container.children[i]);
    if (row.className !== `row ${className}`) row.className = `row ${className}`;
    if (bar !== undefined) row.style.setProperty("--bar", bar.toFixed(2));
    resize(row, cells.length, "span");
    cells.forEach((text, column) => setText(row.children[column], text));
  });
}

/**
 * @param {HTMLElement} parent
 * @param {number} count
 * @param {string} tag
 */
function resize(parent, count, tag) {
  while (parent.children.length > count) parent.lastElementChild?.remove();
  while (parent.children.length < count) parent.append(element(tag));
}

/**
 * Returns a function that asks for one call of render in the next animation frame.
 * @param {() => void} render
 * @param {AbortSignal} [signal] Ends the rendering.
 */
export function oncePerFrame(render, signal) {
  let asked = false;
  const ask = () => {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      if (!signal?.aborted) render();
    });
  };
  addEventListener("resize", ask, { signal });
  ask();
  return ask;
}
