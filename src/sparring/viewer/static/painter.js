"use strict";
// Draws frames, for the replay and for play. `stage` holds the game's plane and the colours.
class Painter {
  static FARTHEST = 0.2; // A shape that moves more than this share of the plane has jumped.

  constructor(canvas, stage) {
    Object.assign(this, { canvas, colours: stage.colours, pen: canvas.getContext("2d") });
    this.shown = [];
    this.ringed = null; // The index of an agent.
    this.setPlane(stage.frame);
    new ResizeObserver(() => this.draw(this.shown)).observe(canvas);
  }

  setPlane(plane) {
    [this.left, this.bottom, this.right, this.top] = plane;
    const aspect = (this.right - this.left) / (this.top - this.bottom);
    this.canvas.closest(".viewer").style.setProperty("--aspect", aspect);
  }

  // The frame at `share` of the way to the next. Shapes that look alike are paired in order.
  between(frame, next, share) {
    if (!next || !share) return frame;
    const look = ([kind, , , ...rest]) =>
      [kind, ...(kind === "Bar" ? rest.slice(0, 3) : kind === "Line" ? rest.slice(2) : rest)].join();
    const waiting = new Map();
    for (const shape of next) waiting.set(look(shape), [...(waiting.get(look(shape)) ?? []), shape]);
    const reach = Painter.FARTHEST * (this.right - this.left);
    return frame.map((shape) => {
      const later = waiting.get(look(shape))?.shift();
      if (!later || !(Math.hypot(later[1] - shape[1], later[2] - shape[2]) < reach)) return shape;
      const places = shape[0] === "Line" ? 4 : 2;
      return shape.map((field, i) => (i && i <= places ? field + share * (later[i] - field) : field));
    });
  }

  draw(frame) {
    const { canvas, pen } = this;
    const width = canvas.clientWidth;
    this.shown = frame;
    this.scale = width / (this.right - this.left);
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(this.y(this.bottom) * devicePixelRatio);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `500 ${Math.max(11, width / 38)}px ${getComputedStyle(canvas).fontFamily}`;
    Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
    for (const [kind, ...fields] of frame) this[kind](...fields);
  }

  // The agent nearest to a click, if one is near.
  agentAt({ offsetX, offsetY }) {
    const gap = ([, x, y, radius]) =>
      Math.hypot(this.x(x) - offsetX, this.y(y) - offsetY) - radius * this.scale;
    const near = this.shown.filter((s) => s[0] === "Circle" && s[6] !== null && gap(s) < 14);
    return near.sort((a, b) => gap(a) - gap(b))[0]?.[6];
  }

  pointAt({ offsetX, offsetY }) {
    return [this.left + offsetX / this.scale, this.top - offsetY / this.scale];
  }

  x(x) {
    return (x - this.left) * this.scale;
  }

  y(y) {
    return (this.top - y) * this.scale;
  }

  begin(colour) {
    this.pen.fillStyle = this.pen.strokeStyle = this.colours[colour] ?? this.colours.neutral;
    this.pen.lineWidth = 1.5;
    this.pen.beginPath();
    return this.pen;
  }

  // Each of these takes the fields of the shape of that name in engine/shapes.py, in their order.
  Circle(x, y, radius, colour, filled, agent) {
    const pixels = Math.max(radius * this.scale, 1);
    const near = [Math.min(Math.max(x, this.left), this.right), Math.min(Math.max(y, this.bottom), this.top)];
    if (agent !== null && (near[0] !== x || near[1] !== y)) {
      [x, y, filled] = [...near, false]; // An agent beyond the picture shows at its edge.
    }
    const pen = this.begin(colour);
    pen.arc(this.x(x), this.y(y), pixels, 0, 2 * Math.PI);
    if (filled) pen.fill();
    else pen.stroke();
    if (agent === null || agent !== this.ringed) return;
    this.begin("ink").arc(this.x(x), this.y(y), pixels + 4, 0, 2 * Math.PI);
    pen.lineWidth = 2;
    pen.stroke();
  }

  Bar(x, y, width, height, colour, share) {
    const pen = this.begin(colour);
    const corner = [this.x(x - width / 2), this.y(y + height / 2)];
    pen.globalAlpha = 0.2;
    pen.fillRect(...corner, width * this.scale, height * this.scale);
    pen.globalAlpha = 1;
    pen.fillRect(...corner, Math.min(Math.max(share, 0), 1) * width * this.scale, height * this.scale);
  }

  Line(x, y, endX, endY, colour) {
    const pen = this.begin(colour);
    pen.moveTo(this.x(x), this.y(y));
    pen.lineTo(this.x(endX), this.y(endY));
    pen.stroke();
  }

  Label(x, y, text, colour) {
    const pen = Object.assign(this.begin(colour), { strokeStyle: "white", lineWidth: 3 });
    pen.strokeText(text, this.x(x), this.y(y));
    pen.fillText(text, this.x(x), this.y(y));
  }

  Picture(image) {
    this.pen.drawImage(image, 0, 0, this.x(this.right), this.y(this.bottom));
  }
}

function figure(value) {
  if (value === null) return "not a number";
  const rounded = Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3));
  return rounded.toLocaleString("en", { maximumFractionDigits: 4 }).replace("-", "−");
}
