import { Buffer } from "buffer";

const gatherTime = 10;
/** A tab that is not in front has slow timers, so a full batch does not wait for one. */
const fullBatch = 128;

/** Sends packets that follow each other closely in one frame. A frame for each PUBACK costs more than all else that a message does. */
export class GatheringSocket extends WebSocket {
  private gathered: Uint8Array[] = [];
  private timer?: number;

  override send(packet: Uint8Array<ArrayBuffer>) {
    this.gathered.push(packet);
    if (this.timer === undefined || this.gathered.length >= fullBatch) this.flush();
  }

  override close() {
    this.flush();
    super.close();
  }

  private flush() {
    clearTimeout(this.timer);
    this.timer = undefined;
    const packets = this.gathered.splice(0);
    if (packets.length === 0 || this.readyState !== WebSocket.OPEN) return;
    super.send(Buffer.concat(packets));
    this.timer = window.setTimeout(() => this.flush(), gatherTime);
  }
}
