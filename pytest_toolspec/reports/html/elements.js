// Building blocks. Text only ever enters the page through `append`, so it cannot become markup.

/** From worst to best. A state has a glyph too, so that colour never stands alone. */
const STATES = new Map([
  ["failed", { glyph: "✕", label: "Failed" }],
  ["warned", { glyph: "!", label: "Warnings" }],
  ["known", { glyph: "≈", label: "Known" }],
  ["skipped", { glyph: "–", label: "Skipped" }],
  ["passed", { glyph: "✓", label: "Passed" }],
  ["unchecked", { glyph: "·", label: "Not checked" }],
]);

const byId = (id) => document.getElementById(id);
const figure = (number) => number.toLocaleString("en-US");
const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const present = (children) => children.flat(Infinity).filter(Boolean);
const nameOf = (row) => row.name ?? "Whole spec";

/** `el("p.quiet", { title }, ...children)`. Attributes may be left out; falsy children are. */
function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  for (const child of present(rest)) element.append(child);
  return element;
}

function mark(state, subject) {
  const { glyph, label } = STATES.get(state);
  const title = subject ? `${subject}: ${label}` : label;
  return el(`span.mark.${state}`, { role: "img", "aria-label": title, title }, glyph);
}

function stateOf(finding) {
  if (finding.known) return "known";
  return finding.severity === "error" ? "failed" : "warned";
}

const rank = (state) => [...STATES.keys()].indexOf(state);

/** Our own advice, in which backticks mark what is to be typed. */
function prose(text) {
  return text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? el("code", piece) : piece));
}

function copier(text) {
  const onclick = async ({ currentTarget: button }) => {
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
  };
  return navigator.clipboard && el("button.copy", { onclick }, "Copy");
}

function linkTo(row) {
  return el("a.tool", { href: `#${row.anchor}`, title: nameOf(row) }, nameOf(row));
}

function operationOf({ operation }) {
  const [method, ...path] = (operation ?? "").split(" ");
  return operation && el("span.operation", { title: operation }, el("b", `${method} `), path.join(" "));
}

/** The first `count` of `items`, and a button that draws the rest. */
function firstOf(items, count, draw) {
  const onclick = ({ currentTarget: button }) => {
    const rest = items.slice(count).map(draw);
    button.replaceWith(el("div.rest", rest));
    (rest[0].querySelector("a, summary") ?? rest[0]).focus();
  };
  const more = `Show ${figure(items.length - count)} more`;
  return [items.slice(0, count).map(draw), items.length > count && el("button", { onclick }, more)];
}
