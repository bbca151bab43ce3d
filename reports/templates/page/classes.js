// Draws a gallery when it is first opened, from the boxes and arrows that the page holds once each.
"use strict";
{
  const { pictures, galleries } = JSON.parse(document.getElementById("catalogue").textContent);
  const parts = document.getElementById("parts");

  function drawPicture([width, height, ...places]) {
    const svg = document.createElementNS(parts.namespaceURI, "svg");
    for (let at = 0; at < places.length; at += 3) {
      const [number, x, y] = places.slice(at, at + 3);
      const part = parts.children[number].cloneNode(true);
      part.setAttribute("transform", `translate(${x} ${y})`);
      svg.append(part);
    }

    const words = [...svg.querySelectorAll("text")].map(text => text.textContent).join(", ");
    const viewBox = `0 0 ${width} ${height}`;
    const attributes = { class: "value", width, height, viewBox, role: "img", "aria-label": words };
    for (const [name, value] of Object.entries(attributes)) svg.setAttribute(name, value);
    return svg;
  }

  function drawClass([size, ...inputs], number) {
    const name = document.createElement("b");
    name.textContent = `Class ${number}`;
    const caption = document.createElement("figcaption");
    caption.append(name, ` ${size.toLocaleString("en")} ${size === 1 ? "test" : "tests"}`);

    const row = document.createElement("div");
    row.className = "scroll";
    row.append(...inputs.map(input => drawPicture(pictures[input])));

    const figure = document.createElement("figure");
    figure.append(caption, row);
    return figure;
  }

  for (const [number, details] of document.querySelectorAll(".gallery").entries()) {
    const draw = () => details.querySelector(".tests").append(...galleries[number].map(drawClass));
    details.addEventListener("toggle", draw, { once: true });
  }
}
