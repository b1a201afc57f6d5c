// Builds and updates elements. Every string becomes a text node, never markup.

/** @typedef {Node | string | null | false} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

// Characters that cannot be seen, or that reorder the text around them.
const unseen = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\ufeff\p{Bidi_Control}]/gu;

/** @param {string} text */
function visible(text) {
  return text.replace(unseen, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
}

/** @param {Child[]} children @returns {Node[]} */
function nodesOf(children) {
  return children.flatMap((child) => (!child ? [] : typeof child === "string" ? new Text(visible(child)) : child));
}

/**
 * @template {Element} E
 * @param {E} element @param {Attributes} attributes @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Makes parent's children look like the given ones. It changes only what differs,
 * so that focus and selection outlast a refresh. A node that stays keeps its own listeners.
 * @param {Node} parent @param {Child[]} children
 */
export function update(parent, ...children) {
  const wanted = nodesOf(children);
  const present = [...parent.childNodes];
  present.slice(wanted.length).forEach((node) => node.remove());
  wanted.forEach((node, i) => (i < present.length ? morph(present[i], node) : parent.appendChild(node)));
}

/** @param {ChildNode} node @param {Node} model */
function morph(node, model) {
  if (node.isEqualNode(model)) return;
  if (!(node instanceof Element && model instanceof Element && node.tagName === model.tagName)) return node.replaceWith(model);
  for (const name of node.getAttributeNames()) {
    if (!model.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) node.setAttribute(name, value);
  update(node, ...model.childNodes);
}
