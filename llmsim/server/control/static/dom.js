// Make and update elements. Whatever came from a request or a scenario enters the page as a text node.

export const $ = (id) => document.getElementById(id);

export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter(Boolean));
  return made;
}

export const number = (count) => count.toLocaleString("en");

// Give a node these children, and touch only what differs: a node that is replaced loses its scroll position,
// its selection and the focus. Children are paired by their `data-key`, and those with none in order.
export function patch(parent, ...children) {
  const wanted = keyed(children.filter(Boolean).map((child) => (child instanceof Node ? child : new Text(child))));
  const present = keyed([...parent.childNodes]);
  for (const [key, node] of present) if (!wanted.has(key)) node.remove();
  let next = parent.firstChild;
  for (const [key, fresh] of wanted) {
    const node = present.get(key) ?? fresh;
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    if (node !== fresh) update(node, fresh);
  }
}

function keyed(nodes) {
  let unkeyed = 0;
  return new Map(nodes.map((node) => [node.dataset?.key === undefined ? `${node.nodeName} ${unkeyed++}` : `#${node.dataset.key}`, node]));
}

function update(node, fresh) {
  if (node instanceof Text) {
    if (!fresh.data.startsWith(node.data)) node.data = fresh.data;
    else if (fresh.length > node.length) node.appendData(fresh.data.slice(node.length));
    return;
  }
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) === value) continue;
    if (name === "style") node.style.cssText = value; // The page's security policy forbids the attribute.
    else node.setAttribute(name, value);
  }
  patch(node, ...fresh.childNodes);
}
