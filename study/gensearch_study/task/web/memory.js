// What the browser keeps across a reload. It is written only after consent, and a trial is erased once it is saved.
const randomName = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

// One JSON value in localStorage or sessionStorage.
function storedValue(area, key) {
  // A browser that blocks storage can still do the task.
  function safely(use) {
    try {
      return use(window[area]);
    } catch {
      return null;
    }
  }
  return {
    key,
    read: () => safely((storage) => JSON.parse(storage.getItem(key))),
    write: (value) => safely((storage) => storage.setItem(key, JSON.stringify(value))),
    erase: () => safely((storage) => storage.removeItem(key)),
  };
}

export class Memory {
  // `onSuperseded` is called when another tab of this browser goes on under the same id.
  constructor(participant, onSuperseded) {
    this.participant = participant;
    this.page = randomName();
    this.claimed = false;

    const prefix = `gensearch ${location.pathname} ${participant}`;
    this.tabIsInUse = storedValue("sessionStorage", `${prefix} tab`);
    this.currentPage = storedValue("localStorage", `${prefix} page`);
    this.unsavedTrial = storedValue("localStorage", `${prefix} trial`);
    this.browser = storedValue("localStorage", "gensearch browser");
    this.browserName = this.browser.read() ?? randomName();

    addEventListener("storage", ({ key }) => {
      if (key !== this.currentPage.key || !this.claimed) return;
      this.claimed = false;
      onSuperseded();
    });
  }

  // The fields that every call sends. Another monitor or zoom is another screen, but a turned tablet is not.
  get visit() {
    const sides = [screen.width, screen.height].sort((a, b) => a - b).join("x");
    return { participant: this.participant, page: this.page, screen: `${this.browserName} ${sides} ${devicePixelRatio}` };
  }

  // An address that is entered anew is no reload: it may be the next person's, at a lab's one computer.
  get isReload() {
    const [navigation] = performance.getEntriesByType("navigation");
    return Boolean(this.tabIsInUse.read()) && navigation?.type !== "navigate";
  }

  // Makes this page the one that goes on, which stops any other tab with the same id.
  claim() {
    this.claimed = true;
    this.tabIsInUse.write(true);
    this.browser.write(this.browserName);
    this.currentPage.write(this.page);
  }

  // Returns what is known of the trial that is due: its `fields`, and `update(changes)` to keep more.
  draft({ index, consented_at }) {
    let fields = this.unsavedTrial.read();
    // `consented_at` tells this participant from one who had the id in an earlier study at this address.
    if (fields?.index !== index || fields.consented_at !== consented_at) {
      this.unsavedTrial.erase();
      fields = { index, consented_at };
    }
    const update = (changes) => {
      Object.assign(fields, changes);
      if (this.claimed) this.unsavedTrial.write(fields);
    };
    return { fields, update };
  }

  finish() {
    this.unsavedTrial.erase();
    this.tabIsInUse.erase();
  }
}
