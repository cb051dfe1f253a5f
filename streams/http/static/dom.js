// Pages are built from nodes and never from markup, so ids and titles stay text.

const SVG_TAGS = new Set(["svg", "polyline"]);

export function h(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

/** Change only what differs, so that focus, a selection and a click survive an update. */
export function update(parent, ...children) {
  const wanted = present(children);
  const old = [...parent.childNodes];
  old.slice(wanted.length).forEach((node) => node.remove());
  wanted.forEach((node, place) => (old[place] ? change(old[place], node) : parent.append(node)));
}

function change(old, node) {
  if (old.nodeName !== node.nodeName || Boolean(old.figure) !== Boolean(node.figure)) {
    old.replaceWith(node);
  } else if (node.figure) {
    // A chart's inside belongs to Plotly.
    old.figure = node.figure;
  } else if (node.nodeType === Node.TEXT_NODE) {
    if (old.data !== node.data) old.data = node.data;
  } else {
    for (const name of old.getAttributeNames()) {
      if (!node.hasAttribute(name)) old.removeAttribute(name);
    }
    for (const { name, value } of node.attributes) old.setAttribute(name, value);
    update(old, ...node.childNodes);
  }
}

function present(children) {
  return children
    .flat(Infinity)
    .filter((child) => child !== null && child !== undefined && child !== false)
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));
}
