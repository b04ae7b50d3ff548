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

export const themeColour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
