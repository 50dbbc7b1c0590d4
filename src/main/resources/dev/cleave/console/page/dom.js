// Builds and updates elements. A string only ever becomes a text node or an attribute's value, never markup.

/** Null, undefined and false are left out, so that a part can depend on a condition. */
const present = (value) => value !== null && value !== undefined && value !== false;

const builder =
  (namespace) =>
  (tag, attributes, ...children) => {
    const element = document.createElementNS(namespace, tag);
    for (const [name, value] of Object.entries(attributes)) {
      if (present(value)) element.setAttribute(name, value);
    }
    element.append(...children.flat(Infinity).filter(present));
    return element;
  };

export const html = builder("http://www.w3.org/1999/xhtml");
export const svg = builder("http://www.w3.org/2000/svg");

/** Gives an element new children, touching only what differs: focus, scrolling and selected text survive. */
export function show(parent, ...children) {
  patchChildren(parent, html("div", {}, children));
}

function patchChildren(parent, model) {
  const old = [...parent.childNodes];
  const wanted = [...model.childNodes];
  for (const [i, child] of wanted.entries()) {
    if (!old[i]) parent.append(child);
    else if (old[i].nodeName !== child.nodeName) old[i].replaceWith(child);
    else if (!old[i].isEqualNode(child)) patch(old[i], child);
  }
  for (const spare of old.slice(wanted.length)) spare.remove();
}

function patch(node, model) {
  if (node instanceof Text) {
    node.data = model.data;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!model.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  patchChildren(node, model);
}
