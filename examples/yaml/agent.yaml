# yaml-language-server: $schema=../../schema.json
id: shop
store: ":memory:"

capabilities:
  - instructions: You answer the customers of ${SHOP_NAME:-Harbour Cycles}, a bicycle shop. Keep to two sentences.
  - clock: { timeZone: Europe/Lisbon }
  - memory
  - skills: { paths: [./skills] }
  - subagents: { paths: [./agents] }
  - mcp:
      servers:
        stock: { command: node, args: [./stock-server.js] }
  - compaction: { window: 200000 }
