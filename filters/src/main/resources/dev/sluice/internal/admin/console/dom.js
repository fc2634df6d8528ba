// Building and updating elements. Text only ever becomes a text node, so nothing that a caller sent can be markup.

export const $ = selector => document.querySelector(selector);

const present = children => children.flat().filter(child => child || child === 0);

export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== null) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

// Changes only what differs, so that an update every second disturbs neither focus nor a selection.
export function show(selector, ...children) {
  patch($(selector), h('div', {}, ...children));
}

function patch(parent, model) {
  const wanted = [...model.childNodes];
  wanted.forEach((next, index) => {
    const old = parent.childNodes[index];
    if (!old) {
      parent.append(next);
    } else if (!old.cloneNode().isEqualNode(next.cloneNode())) {
      old.replaceWith(next);
    } else {
      patch(old, next);
    }
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}
