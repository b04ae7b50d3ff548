// Builds the page. A string always becomes a text node, so that a name can never be markup.

export const byId = (id) => document.getElementById(id);

/** Makes an element from "tag.class.class". Children that are false, null or "" are left out. */
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.filter(Boolean));
  return node;
}

/** The same for SVG, with attributes. */
export function shape(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

export const link = (text, href) => Object.assign(element("a", text), { href });

/** Gives a node these children, touching only what differs: a poll keeps focus and selection. */
export function fill(parent, ...children) {
  const nodes = element("div", ...children).childNodes;
  [...parent.childNodes].slice(nodes.length).forEach((old) => old.remove());
  [...nodes].forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) {
      parent.append(node);
    } else if (old.cloneNode().isEqualNode(node.cloneNode())) {
      fill(old, ...node.childNodes);
    } else {
      old.replaceWith(node);
    }
  });
}
