# frozen_string_literal: true

require "json"
require "uri"
require "test_helper"
require_relative "../support/explained"

# Opens the page of a hostile program in headless Chromium.
class ExplainPageTest < RutileTest
  include Explained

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
          text: page.body.innerText,
        }));
      }
    </script>
  HTML

  def test_the_page_is_drawn_and_its_text_stays_text
    seen = look_at(explain(HOSTILE, name: HOSTILE_FILE).last)
    assert_equal [[], [], [], 0],
                 [seen[:tags] & %w[script img iframe link], *seen.values_at(:handlers, :deadLinks, :overflow)]
    assert_equal [92], seen[:boxWidths].uniq
    ['<script>document.title = "owned"</script>', "<img src=x onerror=alert(1)>", "Machine code"]
      .each { |text| assert seen[:text].include?(text), text }
  end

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
