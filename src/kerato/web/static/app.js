// Small behaviours, switched on by attributes, since the content security policy allows no inline script.
"use strict";

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !window.confirm(question)) event.preventDefault();
});

// <form data-answer="ID">: an answer must not stand beside values that it was not worked out from.
document.addEventListener("input", ({ target }) => {
  document.getElementById(target.form?.dataset.answer)?.classList.add("outdated");
});

// A file input takes dropped files by itself; this only shows that it will.
for (const type of ["dragenter", "dragleave", "drop"]) {
  document.addEventListener(type, ({ target }) => {
    if (target.matches?.("input[type=file]")) target.classList.toggle("over", type === "dragenter");
  });
}

// <div id=".." data-refresh="2"> is replaced by its newer self every 2 seconds, for as long as it asks.
function keepFresh(element) {
  setTimeout(async () => {
    const response = await fetch(location.href, { headers: { "X-Kerato-Poll": "1" } }).catch(() => null);
    if (!response?.ok) return keepFresh(element);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.getElementById(element.id);
    if (!fresh?.dataset.refresh) return location.reload();
    const controls = (root) => [...root.querySelectorAll("a, button")];
    const focused = controls(element).indexOf(document.activeElement);
    element.replaceWith(fresh);
    controls(fresh)[focused]?.focus();
    keepFresh(fresh);
  }, 1000 * element.dataset.refresh);
}
document.querySelectorAll("[data-refresh]").forEach(keepFresh);

// <div data-load="URL"> is a placeholder for a part that takes longer than the page.
for (const placeholder of document.querySelectorAll("[data-load]")) {
  fetch(placeholder.dataset.load, { redirect: "error" })
    .then((response) => (response.ok ? response.text() : Promise.reject()))
    .then((html) => {
      const parent = placeholder.parentElement;
      placeholder.outerHTML = html;
      parent.dispatchEvent(new Event("kerato:loaded", { bubbles: true }));
    })
    .catch(() => { placeholder.textContent = "This could not be drawn. Reload the page to try again."; });
}

// <div data-follows="NAME NAME"> is filled in anew by the server when one of these fields of its form changes.
for (const part of document.querySelectorAll("[data-follows]")) {
  const form = part.closest("form");
  let newest;
  form.addEventListener("change", async ({ target }) => {
    if (!part.dataset.follows.split(" ").includes(target.name)) return;
    part.textContent = "Reading the table…";
    const asked = { method: "POST", body: new FormData(form), headers: { "X-Kerato-Part": "1" }, redirect: "error" };
    const answer = (newest = fetch(location.href, asked).then((response) => (response.ok ? response.text() : ""), () => ""));
    const html = await answer;
    if (answer === newest) part.innerHTML = html;
  });
}

document.querySelector("[aria-invalid=true]")?.focus();
