// What the two canvases share: sharp pixels, the style sheet's colours, and drawing once a frame at most.

/** Clear a canvas. Its context then counts in CSS pixels. */
export function cleared(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  const style = getComputedStyle(canvas);
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `12px ${style.fontFamily}`;
  context.textBaseline = "middle";
  context.lineJoin = "round";
  return { context, width, height, colour: (name) => style.getPropertyValue(`--${name}`) };
}

/** Draw when the canvas's size or the colour scheme changes, and after the returned function has been called. */
export function onRedraw(canvas, draw) {
  let isDue = false;
  const request = () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      draw();
    });
  };
  new ResizeObserver(request).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", request);
  return request;
}

export function line(context, points) {
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  context.stroke();
}
