/** At most `limit` characters and a note of what is missing. Give `length` if `text` is already only the start. */
export function cutText(text: string, limit: number, length = text.length): string {
  const kept = text.slice(0, limit).toWellFormed();
  return length <= limit ? kept : `${kept}\n[${length - limit} more characters cut]`;
}
