/**
 * A simulated camera. It films a portrait with drawn eyes, which look at any dot and, on a text, at
 * the word `face.word`. With `face.still` they do not move.
 */
{
  const EYES = [
    [222, 191],
    [305, 187],
  ];
  const [ZOOM, LEFT, TOP] = [1.7, 75, 60];

  const target = () => {
    const words = [...document.querySelectorAll(".text span")];
    const word = words.find((span) => span.textContent === face.word);
    const box = (document.querySelector(".dot") ?? word)?.getBoundingClientRect();
    if (!box || face.still) return [0, 0];
    return [
      (box.x + box.width / 2) / innerWidth - 0.5,
      (box.y + box.height / 2) / innerHeight - 0.5,
    ];
  };

  navigator.mediaDevices.getUserMedia = async () => {
    const portrait = Object.assign(new Image(), { src: face.portrait });
    await portrait.decode();
    const canvas = Object.assign(document.createElement("canvas"), { width: 640, height: 480 });
    const pen = canvas.getContext("2d");
    const ellipse = (colour, x, y, width, height) => {
      pen.fillStyle = colour;
      pen.beginPath();
      pen.ellipse(x, y, width, height, 0, 0, 2 * Math.PI);
      pen.fill();
    };
    const stream = canvas.captureStream(0);
    face.frames = [];
    setInterval(() => {
      const [across, down] = target();
      pen.setTransform(ZOOM, 0, 0, ZOOM, -ZOOM * LEFT, -ZOOM * TOP);
      pen.drawImage(portrait, 0, 0);
      for (const [x, y] of EYES) {
        ellipse("#e8ddd5", x, y, 15, 7);
        pen.save();
        pen.clip();
        ellipse("#2a1a12", x - 16 * across, y + 8 * down, 5.5, 5.5);
        pen.restore();
      }
      face.frames.push(performance.now());
      stream.getVideoTracks()[0].requestFrame();
    }, 1000 / face.rate);
    return stream;
  };
}
