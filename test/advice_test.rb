# frozen_string_literal: true

require "test_helper"
require_relative "support/explained"

# What `rutile explain` puts first, and what it blames.
class AdviceTest < RutileTest
  include Explained

  def test_the_users_lines_come_before_a_librarys_and_a_template_has_its_files_name
    _, page = explain(<<~RUBY)
      #{BUSY}
      eval("def dear = 'x'.center(5_000_000)", nil, "/gems/dear/dear.rb")
      view = "/app/views/orders/_row.html.erb"
      eval("def _app_views_orders__row_html_erb___12_34 = 'x'.center(5_000_000)", nil, view)
      eval("Thread.new { loop { dear } }", nil, "/gems/dear/pool.rb").then { busy(0.3) { sleep 0.01 }; it.kill }
      busy(0.1) { _app_views_orders__row_html_erb___12_34 }
    RUBY
    assert_match(%r{\A[^/]*/app/views/orders/_row.html.erb:1 in orders/_row.html.erb.*in Object#dear library}m,
                 text(page[%r{<section id="advice">.*?</section>}m]))
    assert_match(%r{\A\s*orders/_row.html.erb}, text(page[/<table class="hot">.*?(<td>.*)/m, 1]))
  end

  def test_a_core_method_written_in_ruby_is_advised_on_at_its_caller
    _, page = explain("#{BUSY}\ndef parse(text) = (Integer(text) rescue 0)\nbusy(0.3) { 99.times { parse('x') } }")
    advice = text(page[%r{<section id="advice">.*?</section>}m])
    assert_match(/app.rb:2 in Object#parse.*Kernel#Integer.*exception: false/m, advice)
    refute_includes advice, "<internal:"
  end

  def test_a_singleton_class_is_named_as_the_cause_where_it_is_made_and_where_it_is_called
    _, page = explain(<<~RUBY)
      #{BUSY}
      require "ostruct"
      module Priced; def price = 1; end
      def wrap = Object.new.extend(Priced)
      def row = OpenStruct.new(a: 1, b: 2)
      def ask(item) = item.price + item.hash + item.itself.price
      busy(0.4) { 100.times { ask(wrap) } }
      busy(0.2) { 100.times { row } }
    RUBY
    advice = page.scan(%r{<article class="advice">.*?</article>}m).to_h { [_1[/app.rb:(\d+)/, 1], text(_1)] }
    assert_match(/This line gave [\d,]+ objects a singleton class.*In place of extend, include the module/, advice["4"])
    assert_match(/OpenStruct gave [\d,]+ objects a singleton class.*Use a Struct/, advice["5"])
    assert_match(/its receivers have singleton classes. Line 4 of app.rb/, advice["6"])
    skip "under qemu, each object takes long enough for its symptoms to be told too" if Build::EMULATED
    refute_match(/Plain arguments|Call it less|Group the objects/, advice.values_at("4", "5", "6").join)
  end
end
