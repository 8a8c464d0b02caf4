# frozen_string_literal: true

require "test_helper"

class StringsReplacementTest < RutileTest
  PROGRAM = "load #{File.join(ROOT, "test/programs/random_strings.rb").dump}\n".freeze
  # The calls stay in the interpreter, so no intrinsic comes between them and the VM's functions.
  INTERPRETED = "--call-threshold=1000000"

  def test_c_code_makes_strings
    counters = same_as_interpreter(PROGRAM + <<~'RUBY', INTERPRETED)
      require "stringio"
      require "strscan"
      try_calls({ "+a" => %i[text], "a.to_s" => %i[text], "a.chomp" => %i[text], "a.reverse" => %i[text],
                  "a.delete_prefix(b)" => %i[text short], "a.partition(b)" => %i[text short], "a.join(b)" => %i[list short],
                  '"#{a}#{b}#{c}"' => %i[short text short], "{ a => 1 }.keys" => %i[text], "a.join" => %i[list],
                  "StringScanner.new(a).peek(b)" => %i[text number], "StringIO.new(a).read(b)" => %i[text number],
                  "a.scan(/./n)[0, 3] + [$~&.string]" => %i[text], "[a.to_s, 'literal']" => %i[number],
                  "[a].pack('a*')" => %i[text], "a.lines" => %i[text] }, 200)
    RUBY
    counters.counted(:rb_str_new, :rb_usascii_str_new, :rb_enc_str_new, :rb_str_buf_new, :rb_str_dup,
                     :rb_str_new_frozen, :rb_ec_str_resurrect, :rb_str_subseq, :rb_str_concat_literals, :rb_ary_join,
                     :rb_enc_get, :rb_enc_copy)
  end

  def test_c_code_changes_strings
    counters = same_as_interpreter(PROGRAM + <<~'RUBY', INTERPRETED)
      try_calls({ "a << b << c" => %i[text text short], "a << a" => %i[text], "a.concat(b, c)" => %i[text short short],
                  "a.gsub(b, c)" => %i[text short short], "a.inspect" => %i[text], "a.prepend(b)" => %i[text short],
                  "a[b, 2] = c" => %i[text number short], "a.insert(b, c)" => %i[text number short],
                  "a.sub(b, '<\\0>')" => %i[text short], "a[1, 1] = a" => %i[text],
                  "a.force_encoding(b.encoding)" => %i[text short],
                  "format('%s-%s', a, b)" => %i[text short], "a.index(b)" => %i[text short] })
    RUBY
    counters.counted(:rb_str_buf_append, :rb_str_cat, :rb_enc_str_buf_cat, :rb_str_update, :rb_enc_check,
                     :rb_enc_associate_index)
  end

  def test_chilled_strings_warn_once_changed
    same_as_interpreter(<<~RUBY).counted(:rb_str_buf_append)
      Warning[:deprecated] = true
      def chilled = ["a literal", :symbol.to_s, :a_symbol_with_a_name_that_is_long.to_s]
      changes = [-> { it << "x" }, -> { it.prepend("x") }, -> { it.force_encoding("BINARY") }, -> { +it << "x" }]
      3.times { changes.each { |change| chilled.each { |string| p change.call(change.call(string)) } } }
    RUBY
  end

  def test_strings_survive_stress_and_compaction
    same_as_interpreter(PROGRAM + <<~'RUBY').counted(:rb_str_buf_append)
      GC.auto_compact = true
      def work(a, b) = [a.split(b), a.dup << b << a, [a, a].join(b), a[1..], "#{a}#{b}", a.to_sym, a + a]
      operands = [3, 40, 400].map { |count| [+"#{"ab" * count},\u00e9,," * 3, +","] }
      operands.each { work(*it) }
      GC.stress = 1
      results = operands.map { work(*it) }
      GC.stress = false
      p describe(results)
    RUBY
  end
end
