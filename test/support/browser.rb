# frozen_string_literal: true

require "json"
require "uri"

# Opens a page of `rutile explain` in headless Chromium.
module Browser
  # The page runs no scripts, so one around it does the looking.
  INSPECTOR = <<~HTML
    <iframe src="page.html" width="1200" height="800" onload="inspect(contentDocument)"></iframe>
    <script>
      function inspect(page) {
        const all = (selector) => [...page.querySelectorAll(selector)];
        all("details").forEach((details) => (details.open = true));
        document.title = encodeURIComponent(JSON.stringify({
          tags: all("*").map((element) => element.localName),
          handlers: all("*").flatMap((element) => element.getAttributeNames()).filter((name) => /^(on|src)/.test(name)),
          deadLinks: all("a").map((link) => link.getAttribute("href")).filter((to) => !page.getElementById(to.slice(1))),
          boxWidths: all(".graph rect").map((box) => box.getBoundingClientRect().width),
          overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
          title: page.title,
          advice: all(".advice").map((advice) => advice.innerText),
          methods: all(".hot td:first-child a").map((link) => link.innerText),
          text: page.body.innerText,
        }));
      }
    </script>
  HTML

  private

  def look_at(page)
    Dir.mktmpdir do |dir|
      File.write("#{dir}/page.html", page)
      File.write("#{dir}/inspector.html", INSPECTOR)
      flags = %W[--headless --no-sandbox --disable-gpu --disable-background-networking --allow-file-access-from-files
                 --user-data-dir=#{dir}/profile --dump-dom]
      dom, errors, = Open3.capture3("timeout", "120", "chromium", *flags, "file://#{dir}/inspector.html")
      title = dom[%r{<title>(.*)</title>}, 1] or flunk errors
      JSON.parse(URI.decode_uri_component(title), symbolize_names: true)
    end
  end
end
