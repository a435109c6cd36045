// The connection to the server, which is opened again whenever it breaks.

const RETRY_MS = 500;
const messages = new EventTarget();
let socket;

/** Listen for the server's messages of one type, or for "open" and "close". */
export function on(type, handle) {
  messages.addEventListener(type, (event) => handle(event.detail));
}

export function ask(what, details = {}) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ do: what, ...details }));
}

export function open() {
  const tell = (type, detail) => messages.dispatchEvent(new CustomEvent(type, { detail }));
  socket = new WebSocket(`ws://${location.host}/socket`);
  socket.onopen = () => tell("open");
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    tell(message.type, message);
  };
  socket.onclose = () => {
    tell("close");
    setTimeout(open, RETRY_MS);
  };
}
