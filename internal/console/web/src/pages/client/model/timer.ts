// Timers that keep going in a tab that is not in front.
//
// There, a browser runs a chain of timers only once a minute, which is too seldom for a keep-alive. MQTT.js avoids
// that with a worker made from a blob, which the Content-Security-Policy forbids. A timer that is started by a
// message is not part of a chain, so each one here is.

const timeouts = new Map<number, number | undefined>();
let lastId = 0;

function startUnchained(id: number, tick: () => void, milliseconds: number) {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => {
    port1.close();
    if (timeouts.has(id)) timeouts.set(id, window.setTimeout(tick, milliseconds));
  };
  port2.postMessage(null);
}

/** As setInterval and clearInterval. */
export const steadyTimer = {
  set(action: () => void, milliseconds = 0): number {
    const id = ++lastId;
    const tick = () => {
      startUnchained(id, tick, milliseconds);
      action();
    };
    timeouts.set(id, undefined);
    startUnchained(id, tick, milliseconds);
    return id;
  },
  clear(id: number): void {
    window.clearTimeout(timeouts.get(id));
    timeouts.delete(id);
  },
};
