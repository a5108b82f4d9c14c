// What `overview.py` sends. Boxes and points are frame pixels.

export type Point = [number, number];
export type Box = [number, number, number, number];

export interface Entry {
  label: string;
  kind: string;
  color: string;
  summary: string;
  count: number | null;
  thumb: string | null;
  area: Box | null;
  matches: Box[];
  problem: string | null;
}

export type Candidate = { box: Box; score: number; found: boolean; why: string | null; mark: boolean | null };
export type Look = { art: string; mask: string };

export interface Detail {
  label: string;
  placing: { boxed: boolean; place: string | null; choices: [string, string][] };
  looks?: Look[];
  scores?: { threshold: number; margin: number | null; candidates: Candidate[]; allowed: { scale?: number[]; cover?: number } };
  /** `version` changes with the detector. `taught` is what it knows of this frame. */
  detector?: {
    version: number;
    threshold: number;
    taught: { boxes: Box[]; complete: boolean } | null;
    candidates: { box: Box; score: number; found: boolean }[];
  };
  color?: { space: string; lo: number[]; hi: number[]; min_area: number };
  lines?: { box: Box; text: string }[];
  text?: { pattern: string; colors: number[][]; characters: string | null; fonts: string[] };
  grid?: { rows: number; cols: number; gutter: Point; flipped: boolean };
  cells?: string[];
  /** `edges` are the x of each edge between two columns. `found`: they were detected, not placed by hand. */
  table?: { header: boolean; edges: number[]; found: boolean };
  /** What a table reads. A cell that is not certain is null, and its box is in `doubtful`. */
  rows?: (string | null)[][];
  doubtful?: Box[];
}

/** What `review.py` sends. */
export interface Review {
  least_sure: { show: object; thumb: string }[];
  left_out: [frames: number, objects: number, matches: number, right: number];
}

export interface Overview {
  name: string | null;
  frame: { id: number; name: string | null; pinned: boolean } | null;
  live: boolean | null;
  problem: string | null;
  recent: { id: number; age: number }[];
  sources: [string, string][];
  entries: Entry[];
  detail: Detail | null;
  script: string[];
  undo: string | null;
  redo: string | null;
}
