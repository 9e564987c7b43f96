// What a stream wrapper must do. The monitor sees the wrapper's ports and its core's, and drives nothing.
// Each output is an assertion, proved to be 1 at every clock for any words, stalls, resets and results.
module monitor #(
    parameter INPUTS = 1, WORD = 1, RESULT = 1, LATENCY = 0,
    parameter DEPTH = 1  // the most rows that may be in the wrapper at once
) (
    input clk, rst,
    input [WORD-1:0] s_axis_tdata,
    input s_axis_tvalid, s_axis_tready,
    input [(RESULT+7)/8*8-1:0] m_axis_tdata,
    input m_axis_tvalid, m_axis_tready, m_axis_tlast,
    input [INPUTS-1:0] x,       // into the core
    input [RESULT-1:0] result,  // out of the core: the answer to x as it was LATENCY clocks ago
    output feeds_core, offers_in_time, offers_oldest, ends_packet, keeps_room, takes_words, in_range
);
    localparam WORDS = (INPUTS + WORD - 1) / WORD;

    // The words that were taken make up rows, and each whole row is followed through the core.
    reg [WORDS*WORD-1:0] row = 0;
    reg [$clog2(WORDS+1)-1:0] count = 0;
    reg [LATENCY:0] in_core = 0;
    wire [(WORDS+1)*WORD-1:0] with_word = {s_axis_tdata, row};
    wire word_taken = s_axis_tvalid && s_axis_tready;
    wire last_word = count == WORDS - 1;
    wire row_taken = word_taken && last_word;

    // Results wait in a ring, in the order of their rows. A result arrives only for a row that is owed one and has
    // none stored, and `keeps_room` bounds the rows that are owed. So none ever arrives at a full ring.
    reg [$clog2(DEPTH+1)-1:0] owed = 0, stored = 0, newest = 0, oldest = 0;
    reg [DEPTH*RESULT-1:0] ring = 0;
    wire arrives = in_core[LATENCY] && stored != DEPTH;
    wire leaves = m_axis_tvalid && m_axis_tready;

    always @(posedge clk) begin
        if (word_taken) begin
            row <= with_word[WORD +: WORDS*WORD];
            count <= last_word ? 0 : count + 1'b1;
        end
        in_core <= {in_core, row_taken};
        owed <= owed + row_taken - leaves;
        stored <= stored + arrives - leaves;
        if (arrives) newest <= newest == DEPTH - 1 ? 0 : newest + 1'b1;
        if (leaves) oldest <= oldest == DEPTH - 1 ? 0 : oldest + 1'b1;
        if (rst) {count, in_core, owed, stored, newest, oldest} <= 0;
    end

    wire [DEPTH-1:0] shown;
    genvar slot;
    for (slot = 0; slot < DEPTH; slot = slot + 1) begin
        always @(posedge clk) if (arrives && newest == slot) ring[slot*RESULT +: RESULT] <= result;
        assign shown[slot] = oldest == slot && m_axis_tdata == ring[slot*RESULT +: RESULT];
    end

    assign feeds_core = !in_core[0] || x == row[INPUTS-1:0];
    assign offers_in_time = m_axis_tvalid == (stored != 0);
    assign offers_oldest = !m_axis_tvalid || shown != 0;
    assign ends_packet = !m_axis_tvalid || m_axis_tlast;
    assign keeps_room = !(row_taken && owed == DEPTH);
    assign takes_words = s_axis_tready || (last_word && owed == DEPTH);
    assign in_range = count < WORDS && stored <= DEPTH && newest < DEPTH && oldest < DEPTH;
endmodule
