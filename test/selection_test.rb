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

  def compiled(more)
    Tempfile.create do |list|
      run = succeed("-rrutile/enable", "-e", PROGRAM, env: options("#{more} --list-compiled=#{list.path}"))
      assert_equal "[12]\n", run.out
      list.readlines(chomp: true).uniq
    end
  end
end
