# frozen_string_literal: true

require "test_helper"
require_relative "../support/browser"
require_relative "../support/explained"

# Opens the page of a hostile program in headless Chromium.
class ExplainPageTest < RutileTest
  include Browser
  include Explained

  def test_the_page_is_drawn_and_its_text_stays_text
    seen = look_at(explain(HOSTILE, name: HOSTILE_FILE).last)
    assert_equal [[], [], [], 0],
                 [seen[:tags] & %w[script img iframe link], *seen.values_at(:handlers, :deadLinks, :overflow)]
    assert_equal [92], seen[:boxWidths].uniq
    ['<script>document.title = "owned"</script>', "<img src=x onerror=alert(1)>", "Machine code"]
      .each { |text| assert seen[:text].include?(text), text }
  end
end
