"use strict";

const form = document.getElementById("filters");
const searchable = (selector) =>
  [...document.querySelectorAll(selector)].map((node) => [node, node.textContent.toLowerCase()]);
const cards = searchable("article");
const rows = searchable("tbody tr");

function filter() {
  const words = form.elements.words.value.toLowerCase().split(/\s+/);
  const matches = (text) => words.every((word) => text.includes(word));
  for (const [card, text] of cards) {
    const isWanted = form.elements[card.dataset.level].checked;
    const isOld = form.elements.news?.checked && !("news" in card.dataset);
    card.hidden = !isWanted || isOld || !matches(text);
  }
  for (const [row, text] of rows) row.hidden = !matches(text);

  const hidden = cards.filter(([card]) => card.hidden).length;
  if (cards.length > 0) {
    form.elements.tally.value = hidden > 0 ? `${hidden} of ${cards.length} hidden by the filters` : "";
  }
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
form.removeAttribute("hidden");
filter();
