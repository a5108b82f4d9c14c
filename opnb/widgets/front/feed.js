// Draws a surface's live picture on a canvas. The flow control is described in `feed.py`.

export class Feed {
  canvas = document.createElement("canvas");
  /** @type {[number, number] | null} The frame's width and height, which the JPEG's need not equal. */
  size = null;
  /** How many pictures have been drawn. */
  drawn = 0;
  #link;
  #onDraw;
  #inView = false;
  #decoding = false;
  /** @type {{ number: number, size: [number, number], jpeg: DataView<ArrayBuffer> } | null} */
  #newest = null;

  /**
   * The feed rests while its canvas is hidden or scrolled out of sight.
   * @param {Link} link
   * @param {(feed: Feed) => void} [onDraw]
   */
  constructor(link, onDraw = () => {}) {
    this.#link = link;
    this.#onDraw = onDraw;
    const observer = new IntersectionObserver((entries) => {
      this.#inView = Boolean(entries.at(-1)?.isIntersecting);
      this.#report();
    });
    observer.observe(this.canvas);
    link.signal.addEventListener("abort", () => observer.disconnect());
    document.addEventListener("visibilitychange", () => this.#report(), { signal: link.signal });
    link.on("welcome", () => this.#report());
    link.on("feed.frame", ({ number, size }, [jpeg]) => {
      if (!this.showing) return;
      this.#newest = { number, size, jpeg };
      this.#drawNewest();
    });
  }

  get showing() {
    return this.#inView && !document.hidden;
  }

  #report() {
    if (this.#link.connection !== "connecting") this.#link.send("feed.show", { showing: this.showing });
  }

  async #drawNewest() {
    if (this.#decoding || !this.#newest) return;
    const { number, size, jpeg } = this.#newest;
    this.#newest = null;
    this.#decoding = true;
    try {
      const picture = await createImageBitmap(new Blob([jpeg], { type: "image/jpeg" }));
      const { canvas } = this;
      if (canvas.width !== picture.width) canvas.width = picture.width;
      if (canvas.height !== picture.height) canvas.height = picture.height;
      canvas.getContext("bitmaprenderer")?.transferFromImageBitmap(picture);
      this.size = size;
      this.drawn++;
      this.#onDraw(this);
    } finally {
      this.#decoding = false;
      this.#link.send("feed.drawn", { number });
      this.#drawNewest();
    }
  }
}
