# frozen_string_literal: true

require "test_helper"

class SelectionTest < RutileTest
  PROGRAM = <<~'RUBY'
    def one = 1
    def twice(n) = n * 2
    def each_twice = [1, 2].map { twice(it) + one }
    eval("def -@ = 3\ndef *(n) = n", nil, "/my app/a@b\xff.rb")
    def run = each_twice.sum + -self + self * 1
    p Array.new(60) { run }.uniq
  RUBY

  SHOP = <<~RUBY
    module Priced; def price = 1; def self.rate = 2; end
    module Audited; def total = super; end
    class Order
      include Priced
      prepend Audited
      def total = [1].sum { [it].sum { price } }
      def self.total = new.total
      define_method(:made) { 3 }
    end
    module Shop; class Order; def total = 4; end; end
    class Café; def thé = 5; end
    def run = Order.total + Priced.rate + Order.new.made + Shop::Order.new.total + Café.new.thé
    p Array.new(60) { run - 3 }.uniq
  RUBY
  # With what each leaves out, as labels and lines.
  SPELLINGS = {
    "Order#total" => %w[total:6], "::Order#total" => %w[total:6], "'Order#total'" => %w[total:6],
    "Order.total" => %w[total:7], "Order::total" => %w[total:7], "Shop::Order#total" => %w[total:10],
    "Audited#total" => %w[total:2], "Priced#price" => %w[price:1], "Order#price" => %w[price:1],
    "Priced.rate" => %w[rate:1], "Object#run" => %w[run:12], "Order#made" => %w[block:8], "Café#thé" => %w[th:11],
    "block in Order#total" => %w[block:6], "block%20in%20Order#total" => %w[block:6],
    "block (2 levels) in Order#total" => %w[block:6], "-e:6:in 'Order#total'" => %w[total:6],
    "from%20-e:6:in%20'Order#total'" => %w[total:6], "Order#total@./-e" => %w[total:6],
    "Order#*" => %w[total:6], "Order#total@-e:6" => %w[total:6], "#total" => %w[total:10 total:2 total:6 total:7]
  }.freeze

  def test_rubys_own_spellings
    all = compiled("", SHOP)
    SPELLINGS.each do |pattern, expected|
      left_out = (all - compiled("--exclude=#{pattern}", SHOP)).map { _1[/\w+/] + _1[/:\d+\z/] }
      assert_equal expected, left_out.sort, pattern
    end
  end

  def test_a_pattern_that_matched_nothing_is_named_at_exit_with_the_cause
    { "Ordre#total" => "no class or module has the full name Ordre",
      "totl" => "no such method was hot enough to compile",
      "total@-e:5" => "no such method that starts on line 5 of such a file was hot enough to compile",
      "total@order.rb" => "no such method in such a file was hot enough to compile",
      "Order.price" => "Order has no class method price that is written in Ruby" }.each do |pattern, cause|
      env = { "RUTILE_OPTS" => "--call-threshold=1 --exclude=Order#total --exclude=total --exclude=#{pattern}" }
      run = succeed("-rrutile/enable", "-e", "#{SHOP}p $$", env:)
      assert_equal "rutile: --exclude=#{pattern} matched nothing in process #{run.out.split.last}: #{cause}\n", run.err
    end
  end

  def test_a_match_in_any_fork_counts
    program = "def work = print(1)\n[-> {}, -> { work }].each { Process.wait(fork(&it)) }"
    assert_prints_only "1", with_rutile(program, "--exclude=Object#work")
  end

  def test_a_match_in_an_earlier_at_exit_counts
    program = "def work = print(1)\nat_exit { work }\nRutile.enable(call_threshold: 1, exclude: 'Object#work')"
    assert_prints_only "1", succeed("-rrutile", "-e", program)
  end

  def test_a_list_means_what_was_compiled_however_it_was_saved
    Tempfile.create do |list|
      File.write(list, "\uFEFF#{everything.join(" \r\n \r\n")}")
      assert_equal everything.sort, compiled("--only-listed=#{list.path}").sort
    end
  end

  def test_patterns
    { "twice" => %w[twice], "twice@-e:2" => %w[twice], "twice@-e:3" => [], "*twice@-e" => %w[twice each_twice block],
      "block%20in%20each_twice" => %w[block], "-@" => %w[-%40], "%2A" => %w[%2A], "t*i*e" => %w[twice], "wice" => [],
      "*@my%20app/a%40b%FF.rb" => %w[-%40 %2A <compiled>], "*@y%20app/*" => [], "*@/my*:2" => %w[%2A],
      "one --exclude=run" => %w[one run] }.each do |pattern, labels|
      assert_equal labels.sort, (everything - compiled("--exclude=#{pattern}")).map {
                                  _1[/\Ablock|[^@]+/]
                                }.sort, pattern
    end
  end

  def test_only_what_is_listed_is_compiled
    Dir.mktmpdir do |dir|
      File.write("#{dir}/the list", "run\n\ntwice@-e:2\n")
      assert_equal %w[run@-e:5 twice@-e:2], compiled("--only-listed=#{dir}/the%20list").sort
    end
  end

  def test_an_excluded_method_is_inlined_by_neither_tier
    program = "def one = 1\ndef add(n) = n + 1\ndef run(n) = add(n) + one\nshow { 99.times.sum { run(it) } }"
    optimized(program, "--exclude=one --exclude=add").counted(:exit_declined)
    report = succeed("-rrutile/enable", "-e", "def show = yield; #{program}",
                     env: options("--exclude=one --exclude=add")).err
    %w[one add].each { |label| assert_match(/ 99  -e:\d in #{label}: the method is excluded/, report) }
  end

  private

  def options(more) = { "RUTILE_OPTS" => "--call-threshold=1 --opt-threshold=10 --sync --stats #{more}" }

  def everything = @everything ||= compiled("")

  def compiled(more, program = PROGRAM)
    Tempfile.create do |list|
      run = succeed("-rrutile/enable", "-e", program, env: options("#{more} --list-compiled=#{list.path}"))
      assert_equal "[12]\n", run.out
      list.readlines(chomp: true).uniq
    end
  end
end
