"use strict";
// Saves a figure as a file that stands alone: with its title, its legend and its font.
(() => {
  const SVG = "http://www.w3.org/2000/svg";
  const [LINE, PNG_SCALE, FONT] = [14, 5, "Helvetica, Arial, sans-serif"];
  const ruler = document.createElement("canvas").getContext("2d");
  const widthOf = (words) => Object.assign(ruler, { font: `10px ${FONT}` }).measureText(words).width;

  function shape(name, attributes, ...children) {
    const element = document.createElementNS(SVG, name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    element.append(...children);
    return element;
  }
  const text = (x, y, words, more) => shape("text", { x, y, ...more }, words.trim());

  function wrapped(words, width) {
    const lines = [];
    for (const word of words.split(" ").filter(Boolean)) {
      if (lines.length && widthOf(`${lines.at(-1)} ${word}`) < width) lines.push(`${lines.pop()} ${word}`);
      else lines.push(word);
    }
    return lines;
  }

  // `parts` lie right of the name of the vertical axis, which is centred at `middle`.
  function sheet({ title, note }, inner, bottom, axis, middle, parts) {
    const width = Math.max(inner + LINE, 1.35 * widthOf(title) + 12);
    const notes = wrapped(note, width - 12).map((line, i) => text(6, bottom + (i + 0.5) * LINE, line));
    const height = bottom + notes.length * LINE;
    const size = { width, height, viewBox: `0 0 ${width} ${height}` };
    return shape(
      "svg",
      { ...size, "font-family": FONT, "font-size": 10, fill: getComputedStyle(document.body).color },
      shape("rect", { width, height, fill: "white" }),
      text(6, LINE, title, { "font-size": 12, "font-weight": "bold" }),
      text(-middle, LINE, axis, { transform: "rotate(-90)", "text-anchor": "middle" }),
      shape("g", { transform: `translate(${LINE} 0)` }, ...parts),
      ...notes,
    );
  }

  function chart(figure) {
    const plot = figure.querySelector(":scope > svg").cloneNode(true);
    const { width, height } = plot.viewBox.baseVal;
    const parts = [shape("g", { transform: `translate(0 ${LINE})` }, ...plot.childNodes)];
    let [x, y] = [6, height + LINE + 8];
    parts.push(text(width / 2, y, "steps", { "text-anchor": "middle" }));
    y += LINE;
    for (const key of figure.querySelectorAll(".key")) {
      const length = 36 + widthOf(key.textContent);
      if (x > 6 && x + length > width) [x, y] = [6, y + LINE];
      const stroke = key.querySelector("path").cloneNode();
      parts.push(shape("g", { transform: `translate(${x} ${y - 7})` }, stroke), text(x + 26, y, key.textContent));
      x += length;
    }
    return sheet(figure.dataset, width, y + 8, figure.dataset.axis, LINE + height / 2, parts);
  }

  function heatMap(figure) {
    const [header, ...rows] = figure.querySelectorAll("tr");
    const widest = (cells) => Math.max(...cells.map((cell) => widthOf(cell.textContent))) + 10;
    const [left, wide] = [widest(rows.map((row) => row.cells[0])), Math.max(44, widest([...header.cells]))];
    const [top, high, middle] = [4 * LINE, 30, { "text-anchor": "middle" }];
    const parts = [...header.cells].slice(1).map((cell, j) => text(left + (j + 0.5) * wide, top - 5, cell.textContent, middle));
    rows.forEach(({ cells: [name, ...cells] }, i) => {
      const y = top + i * high;
      parts.push(text(left - 5, y + 18, name.textContent, { "text-anchor": "end" }));
      cells.forEach((cell, j) => {
        const x = left + j * wide;
        parts.push(
          shape("rect", { x, y, width: wide - 1, height: high - 1, fill: cell.style.backgroundColor }),
          text(x + wide / 2, y + 14, cell.querySelector("b").textContent, { ...middle, "font-weight": "bold" }),
          text(x + wide / 2, y + 24, cell.querySelector("small").textContent, { ...middle, "font-size": 8 }),
        );
      });
    });
    const [width, height] = [(header.cells.length - 1) * wide, rows.length * high];
    parts.push(text(left + width / 2, top - 5 - LINE, figure.dataset.column, middle));
    return sheet(figure.dataset, left + width + 6, top + height + 8, figure.dataset.row, top + height / 2, parts);
  }

  async function asPng(address) {
    const image = Object.assign(new Image(), { src: address });
    await image.decode();
    const size = { width: PNG_SCALE * image.width, height: PNG_SCALE * image.height };
    const canvas = Object.assign(document.createElement("canvas"), size);
    canvas.getContext("2d").drawImage(image, 0, 0, size.width, size.height);
    return canvas.toDataURL();
  }

  document.addEventListener("click", async ({ target }) => {
    const format = target.dataset.save;
    if (!format) return;
    const figure = target.closest("figure");
    const drawing = figure.querySelector("table") ? heatMap(figure) : chart(figure);
    const address = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(drawing))}`;
    const href = format === "png" ? await asPng(address) : address;
    Object.assign(document.createElement("a"), { href, download: `${figure.dataset.file}.${format}` }).click();
  });
})();
