// Maps on cubic voxels along x, y and z, and what is drawn from them over a slice.
"use strict";

/** Interpolate at a point; past the edge, its value goes on. A voxel has `parts` values. */
function valueAt({ shape, origin, spacing, values }, point, part = 0, parts = 1) {
  const place = shape.map((size, k) => clamp((point[k] - origin[k]) / spacing, 0, size - 1));
  let sum = 0;
  for (let corner = 0; corner < 8; corner++) {
    let [index, weight] = [0, 1];
    for (let k = 2; k >= 0; k--) {
      const cell = Math.floor(place[k]) + ((corner >> k) & 1);
      weight *= 1 - Math.abs(place[k] - cell);
      index = index * shape[k] + cell;
    }
    if (weight > 0) sum += weight * values[parts * index + part];
  }
  return sum;
}

/** One plane of a volume, as a function of column and row, with its place on a panel. */
function planeOf(volume, { axes: [across, up, depth], point, toScreen, perMm }) {
  const { shape, origin, spacing, values } = volume;
  const strides = [1, shape[0], shape[0] * shape[1]];
  const level = Math.round((point[depth] - origin[depth]) / spacing);
  const [columns, rows] = [shape[across], shape[up]];
  const isInside = level >= 0 && level < shape[depth];
  const at = (x, y) => isInside && x >= 0 && y >= 0 && x < columns && y < rows
    ? values[level * strides[depth] + x * strides[across] + (rows - 1 - y) * strides[up]]
    : NaN;
  const [x, y] = toScreen(origin);
  const size = spacing * perMm;
  return { at, columns, rows, size, left: x - size / 2, top: y - (rows - 0.5) * size };
}

/** Lay a map over what is `inside`; it is clear around zero, as in the figures for print. */
function paintMap({ pen }, seen, { volume, scale, solid }, inside) {
  const { at, columns, rows, size, left, top } = planeOf(inside, seen);
  const colour = colourOn(scale);
  const reach = Math.max(scale.high, -scale.low);
  const image = new ImageData(columns, rows);
  for (let y = 0; y < rows; y++) {
    for (let x = 0; x < columns; x++) {
      if (!at(x, y)) continue;
      const value = valueAt(volume, seen.toPoint(left + (x + 0.5) * size, top + (y + 0.5) * size));
      const cover = solid ? 0.7 : clamp((2.2 * Math.abs(value)) / reach - 0.25, 0, 0.85);
      image.data.set([...colour(value), 255 * cover], 4 * (y * columns + x));
    }
  }
  const canvas = h("canvas", { width: columns, height: rows });
  canvas.getContext("2d").putImageData(image, 0, 0);
  pen.drawImage(canvas, left, top, columns * size, rows * size);
}

/** Outline and number the regions of a volume of ids. */
function paintRegions(panel, seen, volume) {
  const { at, columns, rows, size, left, top } = planeOf(volume, seen);
  const spot = (x, y) => [left + (x + 0.5) * size, top + (y + 0.5) * size];
  const outline = new Path2D();
  const corners = new Map();
  for (let y = -1; y < rows; y++) {
    for (let x = -1; x < columns; x++) {
      const ids = [at(x, y), at(x + 1, y), at(x + 1, y + 1), at(x, y + 1)];
      if (ids.every((id) => Object.is(id, ids[0]))) continue;
      const middles = [spot(x + 0.5, y), spot(x + 1, y + 0.5), spot(x + 0.5, y + 1), spot(x, y + 0.5)];
      for (const id of new Set(ids.filter((id) => id > 0))) {
        const ends = middles.filter((_, n) => (ids[n] === id) !== (ids[(n + 1) % 4] === id));
        ends.forEach((end, n) => (n % 2 ? outline.lineTo(...end) : outline.moveTo(...end)));
        const best = corners.get(id);
        if (!best || x - y > best[0] - best[1]) corners.set(id, [x, y]);
      }
    }
  }
  Object.assign(panel.pen, { strokeStyle: "#f0e442", lineWidth: 1.3, lineCap: "round" });
  panel.pen.stroke(outline);
  for (const [id, corner] of [...corners].sort(([a], [b]) => a - b).slice(0, 8)) {
    const [x, y] = spot(...corner);
    panel.badge(String(id), x + 12, y - 9);
  }
}

/** The parts of fields that lie in the plane; the strongest motion is `longest` mm. */
function paintArrows(panel, { axes: [across, up], toPoint }, { arrows, longest }) {
  const step = 10;
  panel.pen.fillStyle = "#0006";
  panel.pen.fillRect(0, 0, panel.width, panel.height);
  for (const { volume, colour } of arrows) {
    for (let y = step / 2; y < panel.height; y += step) {
      for (let x = step / 2; x < panel.width; x += step) {
        const part = (axis) => valueAt(volume, toPoint(x, y), axis, 3) / longest;
        const [dx, dy] = [part(across), -part(up)];
        const share = Math.hypot(dx, dy);
        if (share > 0.05) arrow(panel, x, y, Math.atan2(dy, dx), 2 * step * share, colour);
      }
    }
  }
}

function arrow(panel, x, y, angle, length, colour) {
  const from = ([a, b], turn, far) => [a + far * Math.cos(angle + turn), b + far * Math.sin(angle + turn)];
  const tip = from([x, y], 0, length / 2);
  const barb = (turn) => from(tip, turn, -Math.min(4.5, length / 2));
  panel.line([from([x, y], 0, -length / 2), tip, barb(0.5), tip, barb(-0.5)], colour, 1.4);
}
