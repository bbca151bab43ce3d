"use strict";
// Only a page of mutants is in the document at a time, and users' text enters it only as text nodes.
const PAGE = 200, CONTEXT = 2, WIDEST_CODE = 60;
const byId = id => document.getElementById(id);
const { files, killers } = JSON.parse(byId("files").textContent);
const all = files.flatMap((file, index) => {
  file.lines = file.text ? file.text.split(/\r?\n/) : [];
  return file.mutants.map(([id, line, column, status, operator, owner, original, replacement, killer]) => ({
    file, index, id, line, column, status, operator, owner, original, replacement,
    killer: killers[killer],
    words: [id, owner, original, replacement, killers[killer]].join(" ").toLowerCase(),
  }));
});
let matches = [], shown = 0, place = null;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// A change on one line. Long code is cut to where its two sides differ.
function brief(original, replacement) {
  const [from, to] = [original, replacement].map(code => code.trim().split(/\s+/));
  let shared = 0;
  while (shared < from.length && from[shared] === to[shared]) shared++;
  const skipped = from.join(" ").length > WIDEST_CODE ? Math.max(shared - 2, 0) : 0;

  const side = words => {
    const line = (skipped ? "… " : "") + words.slice(skipped).join(" ");
    return line.length > WIDEST_CODE ? line.slice(0, WIDEST_CODE - 1) + "…" : line || "nothing";
  };
  return `${side(from)} → ${side(to)}`;
}

function mutantRow(mutant) {
  const side = (mark, code) => code.split(/\r?\n/).map(line => `${mark} ${line}`).join("\n");
  const change = mutant.operator ? ` ${brief(mutant.original, mutant.replacement)}` : ` ${mutant.id}`;
  const facts = mutant.operator ? [`${mutant.operator} in ${mutant.owner}, ${mutant.id}`, side("-", mutant.original), side("+", mutant.replacement)] : [];
  facts.push(mutant.killer ? `Killed by: ${mutant.killer}` : mutant.status === "unsteady" ? "Only chance kills it." : "No test kills it.");
  return element("details", `mutant ${mutant.status}`, element("summary", "", element("b", "", mutant.status), change), element("pre", "", facts.join("\n")));
}

// Adds the lines after those that are shown, up to `last`. The code of `mutant` is marked.
function addLines(into, first, last, mutant) {
  for (let number = Math.max(first, place.line + 1); number <= Math.min(last, place.file.lines.length); number++) {
    const chars = [...place.file.lines[number - 1]];
    const [start, end] = number === mutant?.line ? [mutant.column - 1, mutant.column - 1 + [...mutant.original].length] : [0, 0];
    const part = (from, to) => chars.slice(from, to).join("");
    const code = element("span", "", part(0, start), end ? element("mark", "", part(start, end)) : "", part(end));
    into.append(element("div", place.line && number > place.line + 1 ? "line apart" : "line", element("span", "", String(number)), code));
    place.line = number;
  }
}

function showMore() {
  const into = document.createDocumentFragment(), context = byId("whole").checked ? Infinity : CONTEXT;
  const page = matches.slice(shown, shown + PAGE);
  for (const mutant of page) {
    if (place?.file !== mutant.file) {
      place = { file: mutant.file, line: 0 };
      into.append(element("h3", "", mutant.file.path || "Imported"));
    }
    addLines(into, mutant.line - context, mutant.line, mutant);
    into.append(mutantRow(mutant));
    const next = matches[++shown];
    addLines(into, 0, Math.min(mutant.line + context, next?.file === mutant.file ? next.line - 1 : Infinity));
  }
  const first = into.querySelector("summary");
  byId("source").append(into);
  byId("more").hidden = shown === matches.length;
  const count = number => number.toLocaleString("en");
  byId("count").textContent = `${count(matches.length)} of ${count(all.length)} mutants match` + (shown < matches.length ? `; the first ${count(shown)} are shown.` : ".");
  return first;
}

function filter() {
  const statuses = new Set([...document.querySelectorAll("#statuses :checked")].map(box => box.value));
  const [file, operator, text] = ["file", "operator", "search"].map(id => byId(id).value.trim().toLowerCase());
  matches = all.filter(own => statuses.has(own.status) && (!file || own.index === Number(file)) && (!operator || own.operator === operator) && own.words.includes(text));
  [shown, place] = [0, null];
  byId("source").replaceChildren();
  showMore();
}

const isLive = status => status === "alive" || status === "unreached";
const anyLives = all.some(own => isLive(own.status));
for (const status of ["alive", "unreached", "unsteady", "killed", "timeout", "crashed", "unviable", "inactive", "skipped"]) {
  const count = all.filter(own => own.status === status).length;
  const box = Object.assign(element("input"), { type: "checkbox", value: status, checked: isLive(status) || !anyLives });
  if (count) byId("statuses").append(element("label", "tick", box, ` ${status} (${count.toLocaleString("en")})`));
}
files.forEach((file, index) => byId("file").add(new Option(file.path || "Imported", index)));
[...new Set(all.map(own => own.operator))].filter(Boolean).sort().forEach(name => byId("operator").add(new Option(name)));
byId("filters").addEventListener("input", filter);
byId("filters").addEventListener("submit", event => event.preventDefault());
byId("more").addEventListener("click", () => showMore()?.focus());
filter();
