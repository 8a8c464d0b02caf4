# frozen_string_literal: true

require "test_helper"

# A counter proves something only if the prelude does not raise it.
class PreludeTest < RutileTest
  def test_showing_values_and_exceptions_counts_no_path
    counters = same_as_interpreter(<<~RUBY)
      show { 1 }
      show { "text" }
      show { [2.5] }
      show { Absent }
    RUBY
    counters.counted(dynamic_call: 4, ruby_call: 0, c_call: 0, block_call: 0, invalidation_count: 0)
  end
end
