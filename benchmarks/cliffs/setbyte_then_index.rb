# Writing a byte must not make the next index or length scan the whole String.
# frozen_string_literal: true

tape = "." * 200_000
marks = 0
1_500_000.times do |step|
  tape.setbyte(step * 7 % tape.size, 97 + (step % 26))
  marks += 1 if tape[step % 1000] == "a"
end
p marks
