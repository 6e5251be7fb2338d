/** What the server sends and takes (`visits.py`, `progress.py` and `uploads.py`), and WebGazer. */

type Wording = Record<string, string>;

interface Experiment {
  name: string;
  tracker: "webcam" | "mouse" | "webcam_or_mouse";
  wording: Wording;
  right_to_left: boolean;
  preview: boolean;
  id_parameter: string;
  needs_id: boolean;
  instructions: string[];
  ask: ("glasses" | "age" | "first_language")[];
  screen_out: ("no_camera" | "poor_calibration")[];
  declined: Exit;
  stopped: Exit;
  platform_url: string | null;
  face_model: string[];
  recalibrate_every: number;
  min_accuracy: number;
  mark: boolean;
  most_samples: number;
  most_pages: number;
}

type Exit = { url: string | null; code: string | null };

interface Progress {
  visit: string;
  total: number;
  left: Item[];
  has_read: boolean;
  has_answered: boolean;
  validated: boolean;
  ending: (Exit & { kind: string }) | null;
}

type Language = { direction: "ltr" | "rtl" };

interface Passage extends Language {
  words: [word: string, after: string][];
  language: string;
}

interface Item extends Passage {
  item: string;
  number: number;
  practice: boolean;
  seen: boolean;
  position: number;
  task: "information_seeking" | "normal_reading" | "classification";
  question: string | null;
  choices: string[];
}

type Point = { x: number; y: number };
type Frame = { time: number; point: Point | null; word?: number | null };
type Box = [word: number, x: number, y: number, width: number, height: number];
type Sample = [time: number, x: number | null, y: number | null, page: number, word: number | null];
type Disturbance = "hidden" | "covered" | "resized" | "face_lost" | "camera_lost" | "gaze_refused";
type Page = { text: HTMLElement; boxes: Box[] };
type Pointing = { point: Point | null; box?: Box; by?: "mouse" | "keyboard" };

interface Context {
  experiment: Experiment;
  visit: import("./visit.js").Visit;
  stored: Progress;
  tracker: Tracker;
  /** A reading of the next text that has not been sent. */
  draft: Draft | null;
}

/** A state of the visit. The function's name shows on the page's body. */
type Step = (context: Context) => Promise<void>;

/** All that a visit knows of how reading is followed. */
interface Tracker {
  /** The style sheet lays out the text by it. */
  name: "webcam" | "mouse";
  /** What holds for each of its trials, so that the reader need not be told. */
  lacks?: Disturbance[];
  /** What must come before the next text or, after the last, before the end. */
  nextStep(context: Context): Step | null;
  /** A line for the screen before each text. */
  reminder?(): string;
  /** Bring the eyes or the pointer to where the text will begin. */
  open(passage: Passage): Promise<void>;
  word(word: string): HTMLElement;
  record(add: (frame: Frame) => void): Recorder;
}

interface Recorder {
  beginPage?(page: Page): void;
  endPage?(): void;
  end(): Pick<Recording, "tracker" | "disturbed">;
}

interface Recording {
  tracker: "webcam" | "mouse" | "keyboard";
  duration: number;
  pages: Box[][];
  samples: Sample[];
  cut: boolean;
  disturbed: Disturbance[];
}

interface Draft extends Recording {
  visit: string;
  item: string;
  showing: string;
  answer?: string | null;
  marks?: number[];
  confirmed_no_marks?: boolean;
}

interface StoredTrial {
  item: string;
  analysed: boolean;
  question: string | null;
  answer: string | null;
  expected: string | null;
  words: string[];
  pages: Box[][];
  samples: Sample[];
  disturbed: string[];
  tracker: string;
}

type Validation = Record<"offset_x" | "offset_y" | "spread", number | null> & { accuracy: number };

type Measure = "accuracy" | "sample_rate" | "data_loss" | "on_text" | "dwells" | "words_read";

interface Reader {
  reader: string;
  platform_id: string | null;
  idle: number;
  given: number;
  checks: number;
  done: number;
  decision: string;
  why: string;
  quality:
    | (Record<Measure | "correct", number | null> & Record<"advice" | "reasons" | "kinds", string>)
    | null;
}

type PlanWording = { headline: string; allowance: string; plans: [name: string, text: string][] };

interface Overview {
  study: string;
  problem: string;
  items: number;
  uses_camera: boolean;
  people: number | null;
  outcome: string | null;
  plan: PlanWording | null;
  places: string;
  readers: Reader[];
}

declare const webgazer: {
  params: Record<string, unknown>;
  begin(): Promise<unknown>;
  pause(): unknown;
  clearData(): Promise<void>;
  removeMouseEventListeners(): unknown;
  setGazeListener(listener: (gaze: Point | null) => void): unknown;
  recordScreenPosition(x: number, y: number, kind: "click"): unknown;
  getTracker(): {
    getEyePatches(camera: unknown, canvas: HTMLCanvasElement, ...size: number[]): Promise<unknown>;
  };
};
