production:
  adapter: sqlite3
  database: <%= File.join(ENV.fetch("SOAK_DIR"), "shop.sqlite3").to_json %>
  pool: 5
  timeout: 5000
