// Building and updating elements. Text only ever becomes a text node, so nothing that a caller sent can be markup.

export const $ = selector => document.querySelector(selector);

const present = children => children.flat(Infinity).filter(child => child || child === 0);

export function h(tag, attributes, ...children) {
  const element = ['svg', 'rect', 'title'].includes(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== null) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

// Changes only what differs, so that an update every second does not disturb a selection.
// The focus follows its button when that moves, and stays in this part of the page when it goes.
export function show(selector, ...children) {
  const part = $(selector);
  const focused = part.contains(document.activeElement) && document.activeElement;
  patch(part, h('div', {}, ...children));
  if (focused && !focused.isConnected) {
    const twin = [...part.querySelectorAll('button')].find(button => button.cloneNode().isEqualNode(focused.cloneNode()));
    (twin ?? part).focus({ preventScroll: true });
  }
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
