import type { ContentBlock } from "@agentclientprotocol/sdk";
import { delMany, getMany, keys, set } from "idb-keyval";
import { useEffect, useState } from "react";
import { LIMITS, mebibytes } from "../../protocol/limits.js";
import { randomKey } from "../calls.js";
import { useDraft } from "../drafts.js";

const IMAGE_TYPES = /^image\/(png|jpeg|gif|webp)$/;
const MAX_IMAGE_BYTES = LIMITS.requestBytes / 4;
/** A tab that is closed leaves its pictures behind. */
const KEPT_MS = 7 * 86_400_000;

type Image = ContentBlock & { type: "image" };

interface Picture {
  /** It begins with the time of the paste. */
  id: string;
  image: Image;
}

/** The pictures pasted into a prompt. They are too large for the store of drafts, which has only their ids. */
export function usePictures(sessionId: string) {
  const [ids, setIds] = useDraft<string[]>(`pictures ${sessionId}`, []);
  const [stored] = useState(ids);
  const [pictures, setPictures] = useState<Picture[]>([]);
  useEffect(() => {
    void getMany<Picture | undefined>(stored).then((found) => setPictures(found.flatMap((each) => each ?? [])));
    void keys<string>().then((all) => delMany(all.filter((id) => Number.parseInt(id, 10) < Date.now() - KEPT_MS)));
  }, [stored]);
  const keep = (next: Picture[]) => {
    setPictures(next);
    setIds(next.map(({ id }) => id));
  };
  return {
    pictures,
    async add(files: File[]): Promise<void> {
      const added = (await Promise.all(files.map(imageFrom))).map((image) => ({
        id: `${Date.now()} ${randomKey()}`,
        image,
      }));
      await Promise.all(added.map((picture) => set(picture.id, picture)));
      keep([...pictures, ...added]);
    },
    remove(gone: Picture[]): void {
      keep(pictures.filter((picture) => !gone.includes(picture)));
      void delMany(gone.map(({ id }) => id));
    },
  };
}

async function imageFrom(file: File): Promise<Image> {
  if (!IMAGE_TYPES.test(file.type) || file.size > MAX_IMAGE_BYTES)
    throw new Error(`Paste a PNG, JPEG, GIF or WebP image of at most ${mebibytes(MAX_IMAGE_BYTES)}.`);
  const reader = new FileReader();
  reader.readAsDataURL(file);
  await new Promise((resolve) => reader.addEventListener("loadend", resolve));
  return { type: "image", mimeType: file.type, data: String(reader.result).split(",")[1] ?? "" };
}
