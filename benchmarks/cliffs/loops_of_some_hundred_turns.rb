# frozen_string_literal: true

# Nor can a loop that turns a few hundred times, and counting its turns must cost little.
8000.times { |n| instance_eval("i = 0; i += 1 while i < 500; i + #{n}", __FILE__, __LINE__) }
