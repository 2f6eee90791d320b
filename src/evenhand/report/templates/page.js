"use strict";
// Ids and titles come from strangers: they reach the page through textContent alone.

const FIRST_ROWS = 15;
const MORE_ROWS = 50;
const FIELDS = "rank id title groups flag votes mean score low high note steps telling".split(" ");

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const counted = (number) => number.toLocaleString("en");
const minus = (text) => text.replace("-", "−");

// A mark on a line that runs from ends[0] to ends[1].
function mark(className, ends, from, to = from) {
  const element = make("i", className);
  const percent = (length) => `${(100 * length) / (ends[1] - ends[0] || 1)}%`;
  element.style.left = percent(Math.min(from, to) - ends[0]);
  if (to !== from) element.style.width = percent(Math.abs(to - from));
  return element;
}

class Listing {
  constructor(section) {
    this.find = (selector) => section.querySelector(selector);
    this.data = JSON.parse(this.find("script").textContent);
    this.items = this.data.rows.map((row) => this.item(row));
    this.limit = FIRST_ROWS;
    this.search = this.find("input");
    this.headings = [...section.querySelectorAll("th button")];

    this.search.addEventListener("input", () => {
      this.limit = FIRST_ROWS;
      this.show();
    });
    this.find(".more").addEventListener("click", () => {
      this.limit += MORE_ROWS;
      this.show();
    });
    for (const heading of this.headings) {
      heading.addEventListener("click", () => this.sortBy(heading.dataset.key));
    }
    for (const part of section.querySelectorAll("[hidden]")) part.hidden = false;
    this.sortBy("rank");
  }

  // A phrase is its place in the list of phrases, then the numbers that go into its gaps.
  fields(packed) {
    const [place, ...numbers] = packed.split(" ");
    const pieces = this.data.phrases[place].map((piece, gap) => piece + (numbers[gap] ?? ""));
    return pieces.join("").split("\t");
  }

  item(row) {
    const item = Object.fromEntries(FIELDS.map((name, k) => [name, row[k]]));
    item.name = item.title || item.id;
    item.groups = this.fields(item.groups)[0];
    item.move = item.score === null ? null : item.score - item.mean;
    item.text = folded([item.id, item.title, item.groups, item.flag].join(" "));
    return item;
  }

  number(value, sign = "auto") {
    if (value === null) return "";
    const digits = this.data.digits;
    const format = { minimumFractionDigits: digits, maximumFractionDigits: digits };
    return minus(value.toLocaleString("en", { ...format, signDisplay: sign }));
  }

  sortBy(key) {
    this.sign = key === this.key ? -this.sign : ["rank", "name"].includes(key) ? 1 : -1;
    this.key = key;
    const byName = new Intl.Collator(undefined, { numeric: true }).compare;
    const order = key === "name" ? byName : (a, b) => a - b;
    const missing = (item) => item[key] === null;
    this.items.sort(
      (a, b) => missing(a) - missing(b) || this.sign * order(a[key], b[key]) || a.rank - b.rank,
    );
    for (const heading of this.headings) {
      const way = this.sign > 0 ? "ascending" : "descending";
      heading.parentElement.setAttribute("aria-sort", heading.dataset.key === key ? way : "none");
    }
    this.show();
  }

  show() {
    const words = folded(this.search.value).split(/\s+/);
    const found = this.items.filter((item) => words.every((word) => item.text.includes(word)));
    const shown = found.slice(0, this.limit);
    this.zoomTo(shown);
    this.find("tbody").replaceChildren(...shown.flatMap((item) => this.rows(item)));
    this.find("[role=status]").textContent = found.length
      ? `Showing ${counted(shown.length)} of ${counted(found.length)}.`
      : "No listed item matches.";
    this.find(".more").hidden = shown.length === found.length;
  }

  // The bars span only as much of the scale as the rows in view need.
  zoomTo(items) {
    const { low, high } = this.data;
    const values = items.flatMap((item) => [item.mean, item.score, item.low, item.high]);
    const known = items.length ? values.filter((value) => value !== null) : [low, high];
    const step = 10 ** Math.round(Math.log10((high - low) / 10));
    const first = Math.floor(Math.min(...known, high - step) / step) * step;
    const last = Math.ceil(Math.max(...known, low + step) / step) * step;
    this.ends = [first, last];
    this.find(".axis").replaceChildren(...this.ends.map((end) => make("span", "", minus(counted(end)))));
  }

  rows(item) {
    const name = make(item.steps ? "button" : "span", "title", item.name);
    const track = make("div", "track");
    if (item.low !== null) track.append(mark("range", this.ends, item.low, item.high));
    track.append(mark("ring", this.ends, item.mean));
    if (item.score !== null) track.append(mark("dot", this.ends, item.score));
    if (item.low !== null) track.title = `${this.number(item.low)} to ${this.number(item.high)}`;
    const about = [item.title && item.id, item.groups].filter(Boolean).join(" · ");
    const flag = item.flag ? make("mark", "", item.flag) : "";
    const row = make(
      "tr",
      "item",
      make("td", "rank", counted(item.rank)),
      make("td", "name", name, flag, make("small", "", about)),
      make("td", "votes", counted(item.votes)),
      make("td", "mean", this.number(item.mean)),
      make("td", "score", this.number(item.score)),
      make("td", `move ${item.move < 0 ? "down" : "up"}`, this.number(item.move, "exceptZero")),
      make("td", "bar", track),
    );
    if (!item.steps) return [row];
    name.setAttribute("aria-expanded", Boolean(item.open));
    row.addEventListener("click", () => {
      item.open = !item.open;
      name.setAttribute("aria-expanded", item.open);
      if (item.open) row.after(this.explanation(item));
      else row.nextSibling.remove();
    });
    return item.open ? [row, this.explanation(item)] : [row];
  }

  explanation(item) {
    const steps = item.steps.map((step) => this.fields(step));
    const stops = [item.mean];
    for (const [change] of steps) stops.push(stops.at(-1) + Number(change));
    const [least, most] = [Math.min(...stops), Math.max(...stops)];
    const room = Math.max((this.data.high - this.data.low) / 16 - (most - least), 0) / 2;
    const ends = [least - room, most + room];
    const line = (number, label, words, shape) =>
      make(
        "li",
        "",
        make("span", "amount", minus(number)),
        make("div", "path", shape),
        make("span", "words", make("b", "", label), words ? ` ${words}` : ""),
      );
    const ledger = make(
      "ol",
      "ledger",
      line(this.number(item.mean), "Plain mean", "", mark("ring", ends, item.mean)),
      ...steps.map(([change, label, words], k) =>
        line(change, `${label}.`, words, mark(change < 0 ? "fall" : "rise", ends, stops[k], stops[k + 1])),
      ),
      line(this.number(item.score), "Score.", this.fields(item.note)[0], mark("dot", ends, item.score)),
    );
    const votes = item.telling.map((vote) => {
      const [effect, words] = this.fields(vote);
      return make("li", "", make("span", "amount", minus(effect)), make("span", "", words));
    });
    const aside = make("div", "telling", make("b", "", "The votes that mattered most"), make("ul", "", ...votes));
    const cell = make("td", "", make("div", "why", ledger, votes.length ? aside : ""));
    cell.colSpan = 7;
    return make("tr", "detail", cell);
  }
}

function offerAspects(tabs) {
  const [buttons, articles] = [[...tabs.children], document.querySelectorAll("article")];
  const choose = (chosen) =>
    buttons.forEach((button, k) => {
      button.setAttribute("aria-pressed", k === chosen);
      articles[k].classList.toggle("away", k !== chosen);
    });
  buttons.forEach((button, k) => button.addEventListener("click", () => choose(k)));
  tabs.hidden = false;
  choose(0);
}

document.querySelectorAll(".listing").forEach((section) => new Listing(section));
document.querySelectorAll(".tabs").forEach(offerAspects);
