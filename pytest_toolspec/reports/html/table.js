// The tool-by-check table. It draws a page of rows at a time, so it is quick at any size.

const PAGE_ROWS = 100;
const ORDERS = new Map([
  ["Result", (a, b) => rank(a.state) - rank(b.state) || b.findings.length - a.findings.length],
  ["Tool", (a, b) => (a.name ?? "").localeCompare(b.name ?? "")],
  ["Tokens", (a, b) => (b.tokens ?? 0) - (a.tokens ?? 0)],
]);

const cellFor = (row, id) => row.cells.find(({ check }) => check === id);

function byCheck(id) {
  const rankOf = (row) => rank(cellFor(row, id)?.state ?? "unchecked");
  return (a, b) => rankOf(a) - rankOf(b);
}

class ToolTable {
  #state = null;
  #order = "Result";
  #body = byId("tools").tBodies[0];
  /** The rows that the search and the filter let through, in order. */
  matching = [];

  constructor(rows, { checks, specs }) {
    this.rows = rows;
    this.checks = checks;
    this.namesSpec = specs.length > 1;
    this.#drawHead();
    this.#drawFilters();
    byId("search").addEventListener("input", () => this.#refresh());
    byId("search").addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      // Or else the same key press would reach the sheet's Close button.
      event.preventDefault();
      this.#link(0)?.click();
    });
    byId("more").addEventListener("click", () => this.focus(this.#body.rows.length));
    this.#refresh();
  }

  /** Put the keyboard on a row, drawing as many pages as that takes. */
  focus(index) {
    while (index >= this.#body.rows.length && !byId("more").hidden) this.#drawPage();
    this.#link(index)?.focus();
  }

  /** Answer an arrow key. False if the keyboard is neither in the table nor in the search. */
  move(step) {
    const focused = document.activeElement;
    if (focused !== byId("search") && !this.#body.contains(focused)) return false;
    const index = (focused.closest("tr")?.sectionRowIndex ?? -1) + step;
    if (index < 0) byId("search").focus();
    else this.focus(index);
    return true;
  }

  #link(index) {
    return this.#body.rows[index]?.querySelector("a");
  }

  #drawHead() {
    const sorter = (selector, order, title = "") => {
      const onclick = () => {
        this.#order = order;
        this.#refresh();
      };
      const button = el("button", { onclick, title }, order);
      return el(selector, { scope: "col", "data-order": order }, button);
    };
    const general = [...ORDERS.keys()].map((order) => sorter("th", order));
    const checks = this.checks.map(({ id, summary }) => sorter("th.check", id, summary));
    byId("tools").tHead.append(el("tr", general, checks));
  }

  #drawFilters() {
    const byState = Map.groupBy(this.rows, (row) => row.state);
    for (const [state, { label }] of STATES) {
      if (!byState.has(state)) continue;
      const onclick = () => {
        this.#state = this.#state === state ? null : state;
        this.#refresh();
      };
      const count = el("small", figure(byState.get(state).length));
      byId("filters").append(el("button", { onclick, "data-state": state }, label, " ", count));
    }
  }

  #refresh() {
    const words = byId("search").value.toLowerCase().split(/\s+/);
    this.matching = this.rows
      .filter((row) => !this.#state || row.state === this.#state)
      .filter((row) => words.every((word) => row.words.includes(word)))
      .sort(ORDERS.get(this.#order) ?? byCheck(this.#order));
    for (const button of byId("filters").children) {
      button.ariaPressed = button.dataset.state === this.#state;
    }
    for (const heading of document.querySelectorAll("[data-order]")) {
      const direction = this.#order === "Tool" ? "ascending" : "descending";
      heading.ariaSort = heading.dataset.order === this.#order ? direction : null;
    }
    const tools = (rows) => figure(rows.filter((row) => row.name !== null).length);
    byId("shown").textContent = `${tools(this.matching)} of ${tools(this.rows)}`;
    byId("empty").hidden = this.matching.length > 0;
    this.#body.replaceChildren();
    this.#drawPage();
  }

  #drawPage() {
    const start = this.#body.rows.length;
    this.#body.append(...this.matching.slice(start, start + PAGE_ROWS).map((r) => this.#rowOf(r)));
    const left = this.matching.length - this.#body.rows.length;
    byId("more").hidden = !left;
    byId("more").textContent = `Show more (${figure(left)} left)`;
  }

  #rowOf(row) {
    const cells = this.checks.map(({ id }) => {
      const cell = cellFor(row, id);
      return el("td", cell && mark(cell.state, id));
    });
    const spec = (this.namesSpec || row.name === null) && ` ${row.spec.path}`;
    const removed = row.spec.changes?.removed.includes(row.name) && "removed";
    return el(
      "tr",
      { onclick: () => (location.hash = row.anchor) },
      el("td", mark(row.state)),
      el("th", { scope: "row" }, linkTo(row), el("small", operationOf(row), removed, spec)),
      el("td.number", row.tokens && figure(row.tokens)),
      cells,
    );
  }
}
