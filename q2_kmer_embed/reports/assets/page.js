// Keeps the page in step with its address, whose fragment holds the menus' choices and the search.
"use strict";

const SEARCH = "search";
const TYPING_PAUSE = 250;
const MOST_OFFERS = 5;
const searchBox = document.querySelector("nav input");

const choicesIn = (hash) => new URLSearchParams(hash.slice(1));

let queue = Promise.resolve();
let waiting = 0;

// One job at a time, so that a slow drawing cannot overwrite a later one.
function schedule(job) {
  waiting += 1;
  document.body.ariaBusy = "true";
  queue = queue
    .then(job)
    .catch(console.error)
    .then(() => (document.body.ariaBusy = String(--waiting > 0)));
}

async function update(resized = false) {
  const choices = choicesIn(location.hash);
  const state = { choices, query: (choices.get(SEARCH) ?? "").trim() };
  for (const block of blocks) {
    const before = block.drawn;
    await block.update(state, resized).catch(console.error);
    // Lets the browser paint and scroll between charts.
    if (block.drawn !== before) await new Promise((resume) => setTimeout(resume));
  }
  listFound(state.query);
}

function fragmentWith(changes) {
  const choices = choicesIn(location.hash);
  for (const [label, key] of changes) choices.set(label, key);
  return `#${choices}`;
}

function choose(changes) {
  location.hash = fragmentWith(changes);
  schedule(update);
}

// Scrolls to the first chart with one of these menus.
function reveal(choices) {
  const hasMenu = (block) => block.menus?.some(({ view }) => choices.has(view.label));
  schedule(() => blocks.find(hasMenu)?.element.scrollIntoView());
}

function jump(choices) {
  choose(choices);
  reveal(choices);
}

// Under the search box: the charts and tables with a match, and the menus' options that match.
function listFound(query) {
  const entries = blocks
    .filter((block) => block.found)
    .map((block) => [`${block.title}: ${counted(block.found)}`, () => block.element.scrollIntoView()]);
  const menus = query ? blocks.flatMap((block) => block.menus ?? []) : [];
  const offers = new Map();
  for (const { view } of menus) {
    const matches = matcher(query, view.options.flatMap(({ key, text }) => [key, text]));
    for (const { key, text } of view.options.filter((option) => matches(option.key) || matches(option.text))) {
      offers.set(`${view.label}: ${text}`, () => jump(new Map([[view.label, key]])));
    }
  }
  entries.unshift(...[...offers].slice(0, MOST_OFFERS));
  const items = entries.map(([text, onclick]) => create("button", { onclick }, text));
  if (query && !items.length) items.push(create("span", {}, `Nothing that this page shows matches “${query}”.`));
  document.querySelector(".found").replaceChildren(...items);
}

function afterPause(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, TYPING_PAUSE);
  };
}

// Typing replaces the address, so that Back does not step through the letters.
function search() {
  history.replaceState(null, "", fragmentWith([[SEARCH, searchBox.value]]));
  schedule(update);
}

function followAddress() {
  searchBox.value = choicesIn(location.hash).get(SEARCH) ?? "";
  schedule(update);
}

document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.matches(".dna .copy")) copy(target.previousElementSibling.textContent, target);
  if (!target.matches("a[href^='#']") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  // Following the link would drop the other choices from the address.
  event.preventDefault();
  if (target.matches(".choice")) jump(choicesIn(target.hash));
  else document.querySelector(target.hash).scrollIntoView();
});

const blocks = [...document.querySelectorAll("figure")].map((element) =>
  element.matches(".chart") ? new Chart(element, choose) : new Table(element, schedule),
);
let drawnWidth = innerWidth;
const refit = () => {
  if (innerWidth !== drawnWidth) schedule(() => update(true));
  drawnWidth = innerWidth;
};
searchBox.oninput = afterPause(search);
searchBox.onkeydown = (event) => event.key === "Enter" && search();
addEventListener("resize", afterPause(refit));
addEventListener("hashchange", followAddress);
followAddress();
reveal(choicesIn(location.hash));
