export const isPostgresUrl = (location: string): boolean => /^postgres(?:ql)?:\/\//i.test(location);

/** Another database's URL, which must not become the name of a file. A Windows drive has only one letter. */
export const isOtherUrl = (location: string): boolean =>
  /^\s*["']?[a-z][\w+.-]+:/i.test(location) && !isPostgresUrl(location);
