# frozen_string_literal: true

# A report over records: a library's loans become fines, rankings and a table for each branch.

require_relative "../harness/harness"

Book = Data.define(:title, :genre, :pages)
Member = Data.define(:id, :name, :age, :branch)

Loan = Data.define(:book, :member, :out_on, :back_on) do
  def days(today) = (back_on || today) - out_on
  def open? = back_on.nil?
  def month = out_on / 30
end

# What is owed for lateness.
class FinePolicy
  def initialize(period:, daily_cents:, cap_cents:)
    @period = period
    @daily_cents = daily_cents
    @cap_cents = cap_cents
  end

  def fine(loan, today:)
    late = loan.days(today) - @period - (loan.book.pages > 600 ? 7 : 0)
    return 0 unless late.positive?

    cents = [late * @daily_cents, @cap_cents].min
    loan.member.age < 18 ? cents / 2 : cents
  end
end

# The figures of one branch.
class BranchSummary
  attr_reader :name

  def initialize(name, loans, policy, today)
    @name = name
    @loans = loans
    @policy = policy
    @today = today
  end

  def fines = @loans.sum { |loan| @policy.fine(loan, today: @today) }
  def overdue = @loans.count { |loan| loan.open? && @policy.fine(loan, today: @today).positive? }

  def mean_days
    closed = @loans.reject(&:open?)
    closed.sum { |loan| loan.days(@today) }.fdiv(closed.size)
  end

  def genres
    counts = @loans.each_with_object(Hash.new(0)) { |loan, tally| tally[loan.book.genre] += 1 }
    counts.sort_by { |genre, count| [-count, genre] }.first(3).map(&:first)
  end

  def pages_by_month
    @loans.each_with_object(Array.new(12, 0)) { |loan, months| months[loan.month] += loan.book.pages }
  end

  def keenest
    by_member = @loans.group_by { |loan| loan.member.id }.values
    by_member.max_by { |loans| loans.sum { |loan| loan.book.pages } }.first.member
  end

  def to_s
    "#{name}: #{@loans.size} loans of #{mean_days.round(1)} days, #{overdue} overdue, #{fines} cents owed; " \
      "#{genres.join(", ")}; #{keenest.name}; #{pages_by_month.join(" ")}"
  end
end

def report(loans, policy, today)
  so_far = loans.select { |loan| loan.out_on <= today }
  branches = so_far.group_by { |loan| loan.member.branch }
  branches.map { |name, own| BranchSummary.new(name, own, policy, today) }.sort_by(&:name).join("\n")
end

GENRES = %i[crime history poetry travel science cookery fantasy biography].freeze
BRANCHES = %w[Harbour Hillside Market Riverside Station].freeze
BOOKS = Array.new(500) { |n| Book.new("Book #{n}", GENRES[n * n % 23 % 8], 80 + n * 61 % 800) }
MEMBERS = Array.new(400) { |id| Member.new(id:, name: "Member #{id}", age: 8 + id * 7 % 70, branch: BRANCHES[id % 5]) }
LOANS = Array.new(12_000) do |n|
  out_on = n * 360 / 12_000
  Loan.new(BOOKS[n * 13 % 499], MEMBERS[n * 29 % 397], out_on, (out_on + 3 + n * 11 % 45 unless (n % 19).zero?))
end
POLICY = FinePolicy.new(period: 21, daily_cents: 20, cap_cents: 900)

run_benchmark do
  total = (60..360).step(30).sum { |today| report(LOANS, POLICY, today).sum }
  Harness.check(total, 595_446)
end
