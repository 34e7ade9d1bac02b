// Draws each .cornea from the figure in its data-figure attribute.
// Browsers allow a page only a few WebGL canvases, so a cornea is drawn only while it is near the screen.
"use strict";

const corneaWatcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) {
      const figure = JSON.parse(target.dataset.figure);
      Plotly.newPlot(target, figure.data, figure.layout, { ...figure.config, responsive: true });
    } else if (target.data) {
      Plotly.purge(target);
    }
  }
}, { rootMargin: "200px" });

function turnByKey(event) {
  const turns = { ArrowLeft: [0.2, 0], ArrowRight: [-0.2, 0], ArrowUp: [0, -0.15], ArrowDown: [0, 0.15] };
  const plot = event.currentTarget;
  if (!(event.key in turns) || !plot.layout) return;
  event.preventDefault();
  const { x, y, z } = plot.layout.scene.camera.eye;
  const distance = Math.hypot(x, y, z);
  const around = Math.atan2(y, x) + turns[event.key][0];
  const above = Math.max(-1.5, Math.min(1.5, Math.asin(z / distance) + turns[event.key][1]));
  const flat = distance * Math.cos(above);
  const eye = { x: flat * Math.cos(around), y: flat * Math.sin(around), z: distance * Math.sin(above) };
  Plotly.relayout(plot, { "scene.camera.eye": eye });
}

function showCorneas(root) {
  for (const plot of root.querySelectorAll(".cornea")) {
    plot.addEventListener("keydown", turnByKey);
    corneaWatcher.observe(plot);
  }
}

showCorneas(document);
document.addEventListener("kerato:loaded", ({ target }) => showCorneas(target));
