/** The end of an output, in one buffer, so that many small writes cost no more than a large one. */
export class Tail {
  #buffer = Buffer.alloc(0);
  #start = 0;
  #end = 0;

  get size(): number {
    return this.#end - this.#start;
  }

  /** Adds data, and drops from the start what is past the limit. It reports whether it dropped any. */
  add(data: Buffer, limit: number): boolean {
    if (this.#end + data.length > this.#buffer.length) {
      const grown = Buffer.alloc(2 * this.size + data.length);
      this.#end = this.#buffer.copy(grown, 0, this.#start, this.#end);
      this.#start = 0;
      this.#buffer = grown;
    }
    this.#end += data.copy(this.#buffer, this.#end);
    const excess = Math.max(this.size - limit, 0);
    this.#start += excess;
    return excess > 0;
  }

  /** The result stays valid, since no byte is ever overwritten. */
  peek(): Buffer {
    return this.#buffer.subarray(this.#start, this.#end);
  }

  take(): Buffer {
    const kept = this.peek();
    this.#start = this.#end;
    return kept;
  }
}
